//! Finds the step at which a route starts to differ from the HIR executor.

use std::fmt;

use cerune_opt::Pass;

use crate::route::Route;

#[derive(Debug, PartialEq, Eq)]
pub enum Culprit {
    /// The route differs with no pass at all.
    Stage(Route),
    /// Going into SSA form and out again.
    Ssa,
    /// It agrees after the passes before this one.
    Pass { name: &'static str, list: String },
    /// All the passes agree, unless `-O` also changes how the back end works.
    BackEnd,
}

impl Culprit {
    /// For a route that differs after `passes`. `agrees` tries it with another list, or with no SSA form at all.
    pub fn find(
        route: Route,
        passes: &[&'static Pass],
        mut agrees: impl FnMut(Option<&[&'static Pass]>) -> bool,
    ) -> Self {
        if !agrees(None) {
            return Self::Stage(route);
        }
        let lengths = Vec::from_iter(0..=passes.len());
        match lengths.partition_point(|&length| agrees(Some(&passes[..length]))) {
            0 => Self::Ssa,
            length if length > passes.len() => Self::BackEnd,
            length => Self::Pass { name: passes[length - 1].name, list: cerune_opt::pass_list(&passes[..length]) },
        }
    }
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stage(route) => write!(f, "the {}", route.stage()),
            Self::Ssa => write!(f, "the {}", Route::Ssa.stage()),
            Self::Pass { name, list } => write!(f, "the pass `{name}`, the last of `--passes {list}`"),
            Self::BackEnd => f.write_str("the back end of `-O`, after all passes"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_wrong_step_is_blamed() {
        let passes = cerune_opt::parse_passes("fold,inline,fold,dead").unwrap();
        let find = |good: Option<usize>| Culprit::find(Route::Native, &passes, |list| list.map(<[_]>::len) < good);
        assert_eq!(find(None), Culprit::Stage(Route::Native));
        assert_eq!(find(Some(0)), Culprit::Ssa);
        assert_eq!(find(Some(2)), Culprit::Pass { name: "inline", list: "fold,inline".to_owned() });
        assert_eq!(find(Some(4)), Culprit::Pass { name: "dead", list: "fold,inline,fold,dead".to_owned() });
        assert_eq!(find(Some(5)), Culprit::BackEnd);
    }
}
