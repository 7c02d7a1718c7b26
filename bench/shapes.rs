//! Programs of shapes that nobody writes by hand, each at any size.

use std::fs;
use std::path::Path;

pub struct Stressor {
    pub name: &'static str,
    /// The size that it is timed at, and at a tenth of.
    pub size: usize,
    /// Writes `main.ceru`, and whatever it imports, into a folder.
    pub write: fn(usize, &Path),
}

fn each(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

/// `n` is a value that no optimizer can know.
fn main(folder: &Path, declarations: &str, statements: &str) {
    let text = format!(
        "import \"std:env\" as env;\n{declarations}\nfn main() -> void {{\nmut n: = env::arg_count();\n{statements}\nprint(n);\n}}\n"
    );
    fs::write(folder.join("main.ceru"), text).unwrap();
}

pub const SHAPES: &[Stressor] = &[
    Stressor {
        name: "one function",
        size: 100_000,
        write: |lines, folder| {
            let part = |at| {
                format!(
                    "v{at}: = (n * 31 + {at}) % 1009;\nif v{at} > 500 {{ n += v{at}; }}\nfor (i: in 0..v{at} % 3) {{ n ^= i; }}\ns{at}: = f\"{{n}}\";\nn += byte_len(s{at});\n"
                )
            };
            main(folder, "", &each(lines / 5, part));
        },
    },
    Stressor {
        name: "small files",
        size: 5_000,
        write: |files, folder| {
            for at in 0..files {
                fs::write(
                    folder.join(format!("m{at}.ceru")),
                    format!("pub fn f(n: i64) -> i64 {{\n    return (n * 3 + {at}) % 1009;\n}}\n"),
                )
                .unwrap();
            }
            main(
                folder,
                &each(files, |at| format!("import \"m{at}.ceru\" as m{at};\n")),
                &each(files, |at| format!("n = m{at}::f(n);\n")),
            );
        },
    },
    Stressor {
        name: "constant table",
        size: 100_000,
        write: |count, folder| {
            let table =
                format!("const TABLE: [i64; {count}] = [{}];", each(count, |at| format!("{},\n", at * 7919 % 65_537)));
            main(folder, &table, "for (value: in TABLE) { n += value; }");
        },
    },
    Stressor {
        name: "match arms",
        size: 10_000,
        write: |arms, folder| {
            let pick = format!(
                "fn pick(n: i64) -> i64 {{ return match n {{\n{}_ => 0 }}; }}",
                each(arms, |at| format!("{} => n * {at},\n", 3 * at))
            );
            main(folder, &pick, "for (i: in 0..1000) { n += pick(i); }");
        },
    },
    Stressor {
        name: "else-if chain",
        size: 10_000,
        write: |links, folder| {
            main(
                folder,
                "",
                &format!("{}{{ n = 1; }}", each(links, |at| format!("if n == {at} + 5 {{ n *= {at}; }} else\n"))),
            )
        },
    },
    Stressor {
        name: "+ chain",
        size: 10_000,
        write: |links, folder| main(folder, "", &format!("n = n{};", each(links, |at| format!("\n+ n * {at}")))),
    },
    Stressor {
        name: "generic instances",
        size: 10_000,
        write: |count, folder| {
            main(
                folder,
                "fn scale<const N: i64>(n: i64) -> i64 { return (n * N + 1) % 1009; }",
                &each(count, |at| format!("n = scale::<{}>(n);\n", at + 1)),
            )
        },
    },
    Stressor {
        name: "deep nesting",
        size: 980,
        write: |depth, folder| {
            let blocks = format!(
                "{}n += 1;{}\n",
                each(depth, |at| if at % 2 == 0 {
                    format!("if n < {at} + 1 {{\n")
                } else {
                    "for (i: in n..n + 1) {\n".into()
                }),
                "}".repeat(depth)
            );
            main(folder, "", &format!("{blocks}n = {}n{};", "(1 + ".repeat(depth), ")".repeat(depth)));
        },
    },
    Stressor {
        name: "errors",
        size: 10_000,
        write: |count, folder| main(folder, "", &each(count, |at| format!("v{at}: = missing{at} + n;\n"))),
    },
];
