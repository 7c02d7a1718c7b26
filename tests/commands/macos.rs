//! Files for macOS: run by the loader in `tests/darwin`, and compared with what LLVM's tools make.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use cerune_base::Target;

use crate::darwin::{load, targets};
use crate::emitters::{TOUR, assert_tour};
use crate::support::{Folder, Ran, run, run_with_input, tool};

/// A folder with `main.ceru`, and the tools for one kind of Mac.
struct Mac {
    folder: Folder,
    target: Target,
}

fn macs(source: &str) -> Vec<Mac> {
    let has_tools = ["clang-19", "ld64.lld-19", "llvm-objdump-19"].iter().all(|name| tool(name).is_some());
    let targets = targets().into_iter().filter(|_| has_tools);
    targets.map(|target| Mac { folder: Folder::with_main(source), target }).collect()
}

impl Mac {
    fn processor(&self) -> &'static str {
        if self.target == Target::X64Darwin { "x86_64" } else { "arm64" }
    }

    fn cerune(&self, line: &str) -> Ran {
        self.folder.shell(&format!("$0 {line} --target {}", self.target))
    }

    /// Runs a line of `sh`, which must succeed without a warning.
    #[track_caller]
    fn shell(&self, line: &str) -> String {
        let ran = self.folder.shell(line);
        assert_eq!(ran.stderr, "", "{line}");
        ran.success()
    }

    fn clang(&self) -> String {
        format!("clang-19 --target={}-apple-macos11 -Wno-override-module -fno-stack-protector", self.processor())
    }

    /// Writes a libSystem that claims to have whatever `inputs` lack.
    fn write_system_library(&self, inputs: &str) {
        let [lacking, defined] = ["--undefined-only", "--defined-only"]
            .map(|which| self.shell(&format!("llvm-nm-19 --just-symbol-name {which} {inputs}")));
        let imports = lacking.lines().filter(|name| name.starts_with('_') && !defined.lines().any(|own| own == *name));
        let symbols: String = imports.map(|name| format!(", '{name}'")).collect();
        let targets = format!("targets: [{}-macos]", self.processor());
        let head = format!("--- !tapi-tbd\ntbd-version: 4\n{targets}\ninstall-name: /usr/lib/libSystem.B.dylib");
        let text = format!("{head}\nexports:\n  - {targets}\n    symbols: [dyld_stub_binder{symbols}]\n...\n");
        self.folder.write("libSystem.tbd", text);
    }

    /// Makes `theirs` with LLVM's linker.
    fn link(&self, inputs: &str) {
        self.write_system_library(inputs);
        let machine = format!("-arch {} -platform_version macos 11.0 11.0", self.processor());
        self.shell(&format!("ld64.lld-19 {machine} -adhoc_codesign {inputs} -L. -lSystem -o theirs"));
    }

    fn command(&self, program: &str) -> std::process::Command {
        let mut command = load(self.target, &self.folder.join(program));
        command.current_dir(self.folder.path());
        command
    }

    /// The fields of each load command and section, as `llvm-objdump` reads them. It rejects a malformed file.
    fn fields(&self, file: &str) -> BTreeMap<String, String> {
        let text = self.shell(&format!("llvm-objdump-19 --macho --private-headers {file}"));
        let (mut fields, mut owner) = (BTreeMap::new(), String::new());
        for (name, value) in text.lines().filter_map(|line| line.trim().split_once(' ')) {
            let (value, is_of_section) = (value.trim(), owner.starts_with("section"));
            match name {
                "MH_MAGIC_64" => {
                    let words: Vec<_> = value.split_whitespace().collect();
                    fields.insert("header".into(), [&words[..4], &words[6..]].concat().join(" "));
                }
                "cmd" => owner = value.into(),
                "sectname" => owner = format!("section {value}"),
                "segname" if !is_of_section => owner = value.into(),
                _ => _ = fields.insert(format!("{owner} {name}"), value.into()),
            }
        }
        fields
    }

    /// The offset and the size of a file's signature.
    fn signature(&self, file: &str) -> [usize; 2] {
        let fields = self.fields(file);
        ["dataoff", "datasize"].map(|name| fields[&format!("LC_CODE_SIGNATURE {name}")].parse().unwrap())
    }
}

#[test]
fn executables_run() {
    for mac in macs(TOUR) {
        for flags in ["", "-O", "-g"] {
            mac.cerune(&format!("build-exe main.ceru {flags}")).success();
            assert_tour(mac.command("main"));
        }
        assert!(mac.shell("llvm-dwarfdump-19 --verify main").ends_with("No errors.\n"));
        assert!(mac.shell("llvm-dwarfdump-19 --name=grow main").contains("DW_TAG_subprogram"));
    }
}

#[test]
fn objects_and_assembly_link_with_another_linker() {
    for mac in macs(TOUR) {
        mac.cerune("emit-obj main.ceru -O --annotate-origins -o main.o").success();
        mac.cerune("emit-obj main.ceru -g -o debug.o").success();
        mac.cerune("emit-asm main.ceru -O --annotate-origins -o main.s").success();
        mac.shell(&format!("{} -c main.s -o assembled.o", mac.clang()));
        let [ours, assembled] =
            ["main.o", "assembled.o"].map(|object| mac.fields(object)["section __text size"].clone());
        assert_eq!(ours, assembled);
        for object in ["assembled.o", "main.o", "debug.o"] {
            mac.link(object);
            assert_tour(mac.command("theirs"));
            assert!(mac.shell("llvm-dwarfdump-19 --eh-frame theirs").contains(" FDE "), "{object}");
        }
        assert!(mac.shell("llvm-dwarfdump-19 --verify debug.o").ends_with("No errors.\n"));
    }
}

#[test]
fn llvm_and_qbe_output_runs() {
    for mac in macs(TOUR) {
        mac.cerune("emit-llvm main.ceru -o main.ll").success();
        mac.cerune("emit-qbe main.ceru -o main.ssa").success();
        let processor = if mac.target == Target::X64Darwin { "amd64" } else { "arm64" };
        let assembly = tool("qbe").map(|_| mac.shell(&format!("qbe -t {processor}_apple main.ssa -o main.s")));
        for source in ["main.ll"].into_iter().chain(assembly.map(|_| "main.s")) {
            mac.shell(&format!("{} -w -c {source} -o main.o", mac.clang()));
            mac.link("main.o");
            assert_tour(mac.command("theirs"));
        }
    }
}

/// Sizes and offsets aside, each field of ours is that of `ld64.lld` for the same code.
#[test]
fn headers_are_those_of_another_linker() {
    const PLACES: &[&str] = &["addr", "size", "off", "offset", "nsects", "sym", "syms", "align", "uuid", "ntools"];
    // Theirs binds calls lazily, and so has other stubs and slots.
    const OTHERWISE: &[&str] = &["section __stubs reserved", "section __got reserved1", "LC_DYLD_INFO_ONLY"];
    for mac in macs(TOUR) {
        mac.cerune("build-exe main.ceru").success();
        mac.cerune("emit-obj main.ceru -o main.o").success();
        mac.link("main.o");
        let (ours, theirs) = (mac.fields("main"), mac.fields("theirs"));
        let is_comparable = |name: &&String| {
            let is_place = PLACES.iter().any(|end| name.ends_with(end)) && !name.starts_with("__PAGEZERO");
            !is_place && !name.ends_with(" Load") && !OTHERWISE.iter().any(|start| name.starts_with(start))
        };
        let names: Vec<_> = ours.keys().filter(is_comparable).collect();
        assert!(names.len() > 50, "{names:?}");
        let differing = names.into_iter().map(|name| (name, ours.get(name), theirs.get(name)));
        assert_eq!(differing.filter(|(_, ours, theirs)| ours != theirs).collect::<Vec<_>>(), []);
    }
}

#[test]
fn the_signature_is_that_of_another_signer() {
    const PAGE: usize = 4096;
    for mac in macs(TOUR) {
        // It writes the file anew, and signs that itself. The name goes into the signature.
        mac.cerune("build-exe main.ceru").success();
        mac.shell("llvm-objcopy-19 main a.out");
        let [(ours, our_start), (theirs, their_start)] = ["main", "a.out"].map(|file| {
            let [start, size] = mac.signature(file);
            (mac.folder.read(file)[start..start + size].to_vec(), start)
        });
        let word = |bytes: &[u8], at: usize| u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
        let (directory, hashes) = (word(&ours, 16), word(&ours, 16) + word(&ours, word(&ours, 16) + 16));
        let (count, limit) = (word(&ours, directory + 28), word(&ours, directory + 32));
        assert_eq!((limit, count, ours.len()), (our_start, our_start.div_ceil(PAGE), hashes + 32 * count));
        assert_eq!((word(&ours, 4), word(&ours, directory + 4)), (ours.len(), ours.len() - directory));

        // Its tables may take another size, which those four fields follow from.
        let follows_size =
            |at: usize| our_start != their_start && [4, directory + 4, directory + 28, directory + 32].contains(&at);
        for at in (0..hashes).step_by(4).filter(|&at| !follows_size(at)) {
            assert_eq!(word(&ours, at), word(&theirs, at), "at {at}");
        }
        let sums = mac.shell(&format!("head -c {limit} main | split -b {PAGE} --filter=sha256sum"));
        let stored: String = ours[hashes..].iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(stored, sums.replace("  -\n", ""));
        assert_eq!(ours[hashes + 32..][..32], theirs[hashes + 32..][..32]);
    }
}

/// The kernel keeps a signature by the file's inode, and kills a program whose bytes have changed under it.
#[test]
fn a_rebuild_makes_a_new_file() {
    for mac in macs("print(1);") {
        mac.cerune("build-exe main.ceru").success();
        let (old, old_bytes) = (std::fs::File::open(mac.folder.join("main")).unwrap(), mac.folder.read("main"));
        let old_uuid = mac.fields("main")["LC_UUID uuid"].clone();
        mac.cerune("build-exe main.ceru -o again").success();
        assert!(mac.folder.read("again") == old_bytes);

        mac.folder.write("main.ceru", "print(2);");
        mac.cerune("build-exe main.ceru").success();
        assert_ne!(mac.folder.join("main").metadata().unwrap().ino(), old.metadata().unwrap().ino());
        assert_ne!(mac.fields("main")["LC_UUID uuid"], old_uuid);
        assert_eq!(run(&mut mac.command("main")).success(), "2\n");
    }
}

#[test]
fn the_loader_refuses_what_a_mac_would() {
    for mac in macs("print(1);") {
        mac.cerune("build-exe main.ceru").success();
        // The header's flags, the size of `__PAGEZERO`, and the rights of `__TEXT`.
        for (offset, byte, why) in [(26, 0, "position-independent"), (68, 0, "low memory"), (164, 7, "__TEXT")] {
            let mut bytes = mac.folder.read("main");
            bytes[offset] = byte;
            mac.folder.write("damaged", bytes);
            let ran = run(&mut mac.command("damaged"));
            assert!(ran.status == 127 && ran.stderr.contains(why), "{ran:?}");
        }
    }
}

#[test]
fn c_s_library_needs_no_linker() {
    let source = r#"
        extern fn printf(format: string, ...) -> i32;
        extern fn sscanf(text: string, format: string, ...) -> i32;
        extern fn hypot(x: f64, y: f64) -> f64;
        mut count: i32 = 0;
        _ = sscanf("12", "%d", &count);
        print(hypot(3.0, 4.0));
        _ = printf("%d %g %s %lld %d %d %g %d %d %c\n", count, 1.5f32, "é", 1 << 40, -1i8, 255u8, 2.5, true, -2i16, b'x');
        print("end");
    "#;
    for mac in macs(source) {
        for flags in ["", "-O"] {
            mac.cerune(&format!("build-exe main.ceru {flags}")).success();
            assert_eq!(run(&mut mac.command("main")).success(), "5\n12 1.5 é 1099511627776 -1 255 2.5 1 -2 x\nend\n");
        }
    }
}

/// On Arm, narrow arguments lie packed on the stack, and the caller widens those in registers.
#[test]
fn arguments_cross_to_and_from_apple_s_c() {
    let source = r#"
        extern fn theirs(a: i8, b: u16, c: i64, d: i64, e: i64, f: i64, g: i64, h: i64, i: i8, j: u8, k: i16, l: i8, m: i32, n: i64, o: bool) -> i8;
        export fn ours(a: i8, b: u16, c: i64, d: i64, e: i64, f: i64, g: i64, h: i64, i: i8, j: u8, k: i16, l: i8, m: i32, n: i64, o: bool) -> i8 {
            print((a, b, c + d + e + f + g + h, i, j, k, l, m, n, o));
            return theirs(a - 1, b, c, d, e, f, g, h, i, j, k, l, m, n, o) - 1;
        }
    "#;
    let c = r#"
        #define PARAMETERS signed char a, unsigned short b, long c, long d, long e, long f, long g, long h, \
            signed char i, unsigned char j, short k, signed char l, int m, long n, _Bool o
        int printf(const char *, ...);
        signed char ours(PARAMETERS);
        signed char theirs(PARAMETERS) {
            printf("%d %d %ld %d %d %d %d %d %ld %d\n", a, b, c + d + e + f + g + h, i, j, k, l, m, n, o);
            return -7;
        }
        int main(void) { return printf("%d\n", ours(-1, 65535, 1, 2, 3, 4, 5, 6, -9, 200, -11, 12, -13, 1l << 40, 1)) < 0; }
    "#;
    let expected = "(-1, 65535, 21, -9, 200, -11, 12, -13, 1099511627776, true)\n\
                    -2 65535 21 -9 200 -11 12 -13 1099511627776 1\n-8\n";
    for mac in macs(source) {
        mac.folder.write("user.c", c);
        mac.shell(&format!("{} -O2 -c user.c", mac.clang()));
        let processor = if mac.target == Target::X64Darwin { "amd64" } else { "arm64" };
        let clang = mac.clang();
        let mut ways = vec![
            ("build-lib main.ceru", "true".to_owned(), "libmain.a"),
            ("emit-obj main.ceru -O -o main.o", "true".to_owned(), "main.o"),
            ("emit-llvm main.ceru -o main.ll", format!("{clang} -c main.ll"), "main.o"),
        ];
        let by_qbe = format!("qbe -t {processor}_apple main.ssa -o main.s && {clang} -w -c main.s");
        ways.extend(tool("qbe").map(|_| ("emit-qbe main.ceru -o main.ssa", by_qbe, "main.o")));
        for (command, next_step, input) in ways {
            mac.cerune(command).success();
            mac.shell(&next_step);
            mac.link(&format!("user.o {input}"));
            assert_eq!(run(&mut mac.command("theirs")).success(), expected, "{command}");
        }

        assert!(mac.cerune("build-exe main.ceru user.c").failure().contains("`--linker CC`"));
        let linker = format!("--linker '{clang} -fuse-ld=lld -L. -Wl,-adhoc_codesign -Qunused-arguments'");
        mac.cerune("emit-obj main.ceru -o main.o").success();
        mac.write_system_library("user.o main.o");
        mac.cerune(&format!("build-exe main.ceru user.c {linker}")).success();
        assert_eq!(run(&mut mac.command("main")).success(), expected);
        mac.cerune(&format!("build-lib --shared main.ceru user.c {linker}")).success();
        assert!(mac.fields("libmain.dylib")["LC_ID_DYLIB name"].starts_with("@rpath/libmain.dylib "));
    }
}

#[test]
fn an_export_cannot_hide_a_function_of_the_system() {
    for mac in macs("export fn open() -> void {}\nexport fn write() -> void {}\nprint(1);") {
        let error = mac.cerune("build-exe main.ceru").failure();
        assert!(error.contains("cannot be named `write` on macOS") && !error.contains("`open`"), "{error}");
    }
}

#[test]
fn replacing_a_file_follows_links_and_keeps_its_mode() {
    let source = r#"
        import "std:file" as file;
        print((file::write("link", "new"), file::write("fresh", "x"), file::remove("empty"), file::remove("full") is Result::Ok { value: _ }));
    "#;
    for mac in macs(source) {
        mac.cerune("build-exe main.ceru").success();
        mac.shell("echo old >real && chmod 640 real && ln -s real link && mkdir -p empty full/inner");
        let printed = run(&mut mac.command("main")).success();
        assert_eq!(printed, "(Ok{value: 3}, Ok{value: 1}, Ok{value: true}, false)\n");
        assert_eq!(mac.shell("stat -c %a real && cat real && test -L link -a -r fresh -a ! -e empty"), "640\nnew");
    }
}

#[test]
fn children_variables_and_handles_work() {
    let source = r#"import "std:env" as env; import "std:file" as file; import "std:process" as process; import "std:time" as time;
        fn shell(line: string) -> process::Command { return process::Command { program: "sh", arguments: ["-c", line] }; }
        mut cat: = shell("cat; echo $NAME >&2; exit 3");
        (cat.input, cat.environment) = ("x".repeat(300_000).to_bytes(), [("NAME", "value")]);
        output: = cat.output().unwrap();
        print((output.status, output.stdout.len(), output.stderr.len()));
        mut slow: = shell("exec sleep 200");
        slow.timeout_ms = Some(50);
        print(slow.status());
        print(process::Command { program: "./none" }.status());
        file::create("notes").unwrap().write("one\ntwo\n").unwrap();
        notes: = file::open("notes").unwrap();
        print((notes.seek(4).unwrap(), notes.line().unwrap().unwrap()));
        time::sleep_ms(1);
        print((time::unix_ns() - file::info("notes").unwrap().modified_ns).abs() < 600_000_000_000);
        print((env::var("PATH") is Some(_), file::exists(env::current_dir().unwrap() + "/notes")));"#;
    let expected = "(3, 300000, 6)\nErr{error: \"sh: timed out after 50 ms\"}\n\
        Err{error: \"./none: no such file or directory\"}\n(4, \"two\")\ntrue\n(true, true)\n";
    for mac in macs(source) {
        mac.cerune("build-exe main.ceru").success();
        assert_eq!(run(&mut mac.command("main")).success(), expected);
    }
}

#[test]
fn a_closed_pipe_is_no_signal() {
    for start in ["", "extern fn abs(n: i32) -> i32; _ = abs(1);"] {
        for mac in macs(&format!("{start} while true {{ print(\"line\"); }}")) {
            mac.cerune("build-exe main.ceru").success();
            let (reader, writer) = std::io::pipe().unwrap();
            drop(reader);
            assert_eq!(mac.command("main").stdout(writer).status().unwrap().code(), Some(1), "{start}");
        }
    }
}

#[test]
fn large_input_and_deep_calls_fit() {
    let source = r#"
        import "std:io" as io;
        fn depth(n: i64) -> i64 { return if n == 0 { 0 } else { depth(n - 1) + 1 }; }
        mut all: = io::read_all();
        for (number: in 0..9_000_000) { all.push(wrap<u8>(number)); }
        print((array_len(all), all[2_999_999], all[11_999_999], depth(1_000_000)));
        print(depth(-1));
    "#;
    for mac in macs(source) {
        mac.cerune("build-exe main.ceru").success();
        let ran = run_with_input(&mut mac.command("main"), "xyz".repeat(1_000_000).as_bytes());
        assert_eq!(ran.stdout, "(12000000, 122, 63, 1000000)\n", "{}", ran.stderr);
        assert!(ran.failure().contains("code=stack-overflow"));
    }
}

/// The system may change it at any moment.
#[test]
fn arm_code_leaves_x18_alone() {
    let values: Vec<_> = (0..40).map(|number| format!("v{number}")).collect();
    let declared: String = values.iter().map(|name| format!("mut {name}: = byte_len(f\"{{near}}\");")).collect();
    let steps: String = values.windows(2).map(|pair| format!("{} ^= {} + turn;", pair[0], pair[1])).collect();
    let source = format!("{TOUR}\n{declared} for (turn: in 0..v0) {{ {steps} }} print({});", values.join(" ^ "));
    for mac in
        macs(&source.replace("print(1i8 <<", "print(0i8 <<")).iter().filter(|mac| mac.target == Target::Arm64Darwin)
    {
        for flags in ["", "-O"] {
            mac.cerune(&format!("build-exe main.ceru {flags}")).success();
            let code = mac.shell("llvm-objdump-19 -d main");
            let has = |name| code.split(|next: char| !next.is_alphanumeric()).any(|word| word == name);
            assert!(has("x28") && !has("x18") && !has("w18"), "{flags}");
        }
    }
}
