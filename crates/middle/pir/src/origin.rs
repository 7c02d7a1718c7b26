//! Where each instruction comes from.

use cerune_base::{FuncId, NodeId, NodeRef, Numbering, Span, named_enum};

use crate::Function;

named_enum! {
    /// Why an instruction has no HIR node.
    pub enum Synthetic {
        /// Part of a helper made for a type.
        Glue = "glue",
        /// Starts or ends the program.
        Entry = "entry",
        /// Takes in parameters, or sets up or leaves a frame.
        Frame = "frame",
        /// Carries a value along an edge, into or out of SSA form.
        Merge = "merge",
    }
}

/// A node of the function's own body, a node of one that was inlined into it, or a [`Synthetic`] reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin(pub u32);

impl Origin {
    const FIRST_SYNTHETIC: u32 = u32::MAX - 255;

    #[inline]
    pub const fn node(node: NodeId) -> Self {
        Self(node.0)
    }

    #[inline]
    pub const fn synthetic(why: Synthetic) -> Self {
        Self(Self::FIRST_SYNTHETIC + why as u32)
    }

    #[inline]
    pub fn as_synthetic(self) -> Option<Synthetic> {
        self.0.checked_sub(Self::FIRST_SYNTHETIC).map(|index| Synthetic::ALL[index as usize])
    }
}

/// A body that was inlined. Its nodes are the origins from `first` up to those of the next one.
/// Glue has no nodes: inlined, its instructions take the origin of the call.
#[derive(Clone, Copy, Debug)]
pub struct Inlined {
    pub first: Origin,
    pub func: FuncId,
    pub is_bundled: bool,
    pub call: Origin,
}

impl Function {
    /// The inlined body that `origin` lies in, if any.
    #[inline]
    pub fn inlined_at(&self, origin: Origin) -> Option<&Inlined> {
        let after = self.inlined.partition_point(|inlined| inlined.first <= origin);
        self.inlined.get(after.checked_sub(1)?).filter(|_| origin.as_synthetic().is_none())
    }

    #[inline]
    pub fn node(&self, origin: Origin) -> Result<NodeRef, Synthetic> {
        if let Some(why) = origin.as_synthetic() {
            return Err(why);
        }
        let (func, first) = self.inlined_at(origin).map_or((self.id, 0), |inlined| (inlined.func, inlined.first.0));
        Ok(NodeRef { func, node: NodeId(origin.0 - first) })
    }

    /// The user's node that a stop at `origin` is blamed on. With `None`, the stop is blamed on the site that is
    /// already in [`crate::abi::state::BLAMED`].
    #[inline(always)]
    pub fn site(&self, origin: Origin) -> Option<NodeRef> {
        if !self.inlined.is_empty() {
            return self.site_among_inlined(origin);
        }
        let is_users_node = !self.is_bundled && origin.0 < Origin::FIRST_SYNTHETIC;
        is_users_node.then_some(NodeRef { func: self.id, node: NodeId(origin.0) })
    }

    /// The comments that mark `origin` in generated code. `locate` gives a node's file number and span.
    ///
    /// Viewers look up each `cerune-origin: #N` in the user's HIR, so only the [`Self::site`] is marked so. What code is
    /// not the user's own follows that, as `bundled=N` or `synthetic=WHY`, after `prefix`.
    pub fn origin_comments(
        &self,
        origin: Origin,
        numbering: &Numbering,
        locate: impl Fn(NodeRef) -> (u32, Span),
        prefix: &str,
    ) -> Vec<String> {
        let describe = |node| {
            let (file, Span { start, end }) = locate(node);
            let file = if file == 0 { String::new() } else { format!(" file={file}") };
            format!("{}{file} bytes {start}..{end}", numbering.number(node))
        };
        let site = self.site(origin);
        let other = match self.node(origin) {
            Ok(node) if site == Some(node) => None,
            Ok(node) => Some(format!("{prefix}bundled={}", describe(node))),
            Err(why) => Some(format!("{prefix}synthetic={why}")),
        };
        site.map(|site| format!("cerune-origin: #{}", describe(site))).into_iter().chain(other).collect()
    }

    fn site_among_inlined(&self, mut origin: Origin) -> Option<NodeRef> {
        loop {
            match self.inlined_at(origin) {
                Some(inlined) if inlined.is_bundled => origin = inlined.call,
                None if self.is_bundled => return None,
                _ => return self.node(origin).ok(),
            }
        }
    }
}
