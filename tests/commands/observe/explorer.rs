//! Drives the explorer in headless Chromium; `explorer.js` has the steps.

use super::{LINUX, PROGRAM, cerune};
use crate::support::{Folder, chromium, repository, run, skip, tool};

const MARKUP: &str = r#"// </script><script>document.title = "run"</script><!-- <img src=x onerror="document.title='run'">
print("é😀</script><b>#1 ; hir=#2</b>" + f"{40 + total(first)}");
"#;

const CLOSURES: &str = r#"step: = 3;
scaled: = [1, 2].map(fn(item) => item * step);
if (scaled.first(), 0) is (Some(first), _) {
    print(f"{first:>4}");
}
"#;

/// Only an inlined copy knows that the index is in range.
const INLINED: &str = "\
fn at(values: [i64], i: i64) -> i64 {
    return values[i];
}

values: = array_repeat(1, 500);
for (i: in 0..values.len()) {
    print(at(values, i));
}
";

#[test]
fn the_page_links_every_stage() {
    let folder = Folder::with_main(format!("{PROGRAM}{MARKUP}"));
    let (Some(node), Some(browser)) = (tool("node"), chromium(&folder)) else { return };
    if !repository("node_modules/puppeteer-core").exists() {
        return skip("puppeteer-core (`npm ci`)");
    }
    let function =
        |number| format!("fn step{number}(x: i64) -> i64 {{\n    y: i64 = x + {number};\n    return y % 1000;\n}}\n");
    let calls: String = (0..400).map(|number| format!("print(step{number}(1));\n")).collect();
    folder.write("long.ceru", (0..400).map(function).collect::<String>() + &calls);
    cerune(&folder, "observe main.ceru -O --ssa -o small --target", &[LINUX]).success();
    folder.write("closures.ceru", CLOSURES);
    cerune(&folder, "observe closures.ceru -O -o closures --target", &[LINUX]).success();
    cerune(&folder, "observe long.ceru -o long --target", &[LINUX]).success();
    folder.write("inlined.ceru", INLINED);
    cerune(&folder, "observe inlined.ceru -O -o inlined --target", &[LINUX]).success();
    let rays = repository("examples/ray_tracer.ceru");
    cerune(&folder, "observe -O -o rays --target", &[LINUX, rays.to_str().unwrap()]).success();
    cerune(&folder, "run main.ceru --trace run.jsonl", &[]).success();
    cerune(&folder, "observe main.ceru --trace run.jsonl -o traced --target", &[LINUX]).success();

    let mut command = folder.command(node, &[]);
    command.arg(repository("tests/commands/observe/explorer.js")).arg(browser.get_program()).args(browser.get_args());
    run(&mut command).success();
}
