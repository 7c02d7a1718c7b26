//! The maps between stages: `origins.json`, and the two that go with SSA form.

use std::collections::BTreeMap;
use std::fmt::Write;

use cerune_base::Map;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::listing::{Listing, Origin, Section, Stage};
use crate::observation::Observation;
use crate::places::{Files, Place};

/// The text of `origins.json`, with one node or run of lines on each line. It is too large to build as a tree.
pub(crate) fn origins_json(observation: &Observation) -> String {
    let files = &observation.files;
    let names: Value =
        files.all().iter().map(|file| json!({ "id": file.number, "name": file.relative_name })).collect();
    let mut out = format!("{{\n\"schema\":\"cerune-origins-v1\",\n\"files\":{names},\n\"nodes\":");
    push_list(&mut out, observation.nodes.iter(), |out, &place| push_place(out, files, place));

    // The runtime's HIR and MIR are in no file and no command's output, so their lines have no numbers to give.
    let is_mapped = |one: &&Listing| one.file.is_some() || !matches!(one.stage, Stage::Hir | Stage::Mir);
    let listings: Vec<_> = observation.listings().filter(is_mapped).collect();
    let stages: Vec<_> = listings.into_par_iter().map(|listing| stage_json(listing, files)).collect();
    out.extend([",\n\"stages\":[\n", &stages.join(",\n"), "\n]}\n"]);
    out
}

fn stage_json(listing: &Listing, files: &Files) -> String {
    let mut out = format!("{{\"stage\":\"{}\",\"file\":{},\"lines\":", listing.stage, json!(listing.file));
    push_list(&mut out, listing.origins(), |out, (lines, origin)| {
        push_numbers(out, &lines);
        match origin {
            Origin::Node { number, place } => {
                out.extend([",", itoa::Buffer::new().format(number), ","]);
                push_place(out, files, place);
            }
            Origin::Syntax(place) => {
                out.push_str(",null,");
                push_place(out, files, place);
            }
            Origin::Synthetic(why) => out.extend([",\"", why.name(), "\""]),
        }
    });
    out + "}"
}

/// An array of arrays, whose insides `push` writes.
fn push_list<T>(out: &mut String, items: impl Iterator<Item = T>, push: impl Fn(&mut String, T)) {
    out.push('[');
    for (position, item) in items.enumerate() {
        out.push_str(if position == 0 { "\n[" } else { ",\n[" });
        push(out, item);
        out.push(']');
    }
    out.push(']');
}

fn push_place(out: &mut String, files: &Files, place: Place) {
    push_numbers(out, &[files.of(place).number, place.span.start, place.span.end]);
}

fn push_numbers(out: &mut String, numbers: &[u32]) {
    for (position, &number) in numbers.iter().enumerate() {
        out.extend([if position == 0 { "" } else { "," }, itoa::Buffer::new().format(number)]);
    }
}

/// For each function of `after`, each origin with its lines in the two saved listings.
pub(crate) fn relate(before: &Listing, after: &Listing) -> String {
    let [from, to] = [before, after].map(|listing| listing.file.as_deref().unwrap_or_default());
    let earlier: Map<_, _> = before.sections.iter().map(|section| (&section.subject, section)).collect();
    let of_function = |section: &Section| {
        let mut lines = BTreeMap::<Origin, [String; 2]>::new();
        let sides = [earlier.get(&section.subject).map(|&section| (before, section)), Some((after, section))];
        for (side, (listing, section)) in sides.into_iter().enumerate().filter_map(|(side, one)| Some((side, one?))) {
            for ([first, last], origin) in listing.origins_in(section.rows.clone()) {
                let list = &mut lines.entry(origin).or_default()[side];
                _ = if first == last { write!(list, " {first}") } else { write!(list, " {first}-{last}") };
            }
        }
        let mut out = format!("\nfn {}\n", section.subject.name);
        for (origin, sides) in &lines {
            let [from, to] = sides.each_ref().map(|list| if list.is_empty() { " none" } else { list });
            _ = match origin {
                Origin::Node { number, .. } => writeln!(out, "  hir=#{number}:{from} ->{to}"),
                Origin::Synthetic(why) => writeln!(out, "  synthetic={why}:{from} ->{to}"),
                Origin::Syntax(_) => Ok(()),
            };
        }
        out
    };
    let functions: String = after.sections.par_iter().map(of_function).collect();
    format!("; Cerune SSA map v0.1\n; origin: lines of {from} -> lines of {to}\n{functions}")
}
