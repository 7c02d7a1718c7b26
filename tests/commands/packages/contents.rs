//! Which files an archive, a repository or a folder stands for.

use super::{COMMIT, shell, workspace};
use crate::support::{Folder, repository, tool};

/// The one hash that `fetch` gives for each of `origins`, after `setup`.
#[track_caller]
fn common_hash(folder: &Folder, setup: &str, origins: &[&str]) -> String {
    shell(folder, setup).success();
    let hashes: Vec<_> = origins.iter().map(|origin| shell(folder, &format!("$0 fetch {origin}")).success()).collect();
    assert!(hashes.iter().all(|hash| *hash == hashes[0]), "{origins:?}: {hashes:?}");
    hashes[0].trim().to_owned()
}

#[test]
fn a_damaged_archive_is_refused() {
    let folder = workspace();
    shell(&folder, "tar czf greet.tgz greet").success();
    let whole = folder.read("greet.tgz");
    let mut wrong_checksum = whole.clone();
    wrong_checksum[whole.len() - 8] ^= 1;
    let cut_short = whole[..whole.len() - 4].to_vec();
    let wrong_second_member = [&whole[..], &whole[1..]].concat();
    for damaged in [wrong_checksum, cut_short, wrong_second_member] {
        folder.write("bad.tgz", damaged);
        assert!(shell(&folder, "$0 fetch bad.tgz").failure().contains("failed to fetch bad.tgz"));
    }
    assert_eq!(folder.join("cache/packages").read_dir().unwrap().count(), 0);
}

#[test]
fn every_gzip_member_counts() {
    let setup = "echo more > greet/more && tar cf greet.tar greet/more greet/src \
        && (head -c 1024 greet.tar | gzip && tail -c +1025 greet.tar | gzip) > split.tgz \
        && (tar czf - greet/more && tar czf - greet/src) > joined.tgz \
        && (gzip < greet.tar && head -c 5000 /dev/zero) > padded.tgz";
    common_hash(&workspace(), setup, &["greet", "split.tgz", "joined.tgz", "padded.tgz"]);
}

#[test]
fn only_the_entries_that_macos_adds_are_dropped() {
    let folder = workspace();
    folder.write("greet/._own", "the package's own");
    folder.write("greet/own", "");
    for name in ["mac/._greet", "mac/greet/src/._lib.ceru"] {
        folder.write(name, b"\x00\x05\x16\x07attributes");
    }
    let setup = "cp -r greet mac && cd mac && tar czf ../mac.tgz --no-recursion \
        ._greet greet greet/._own greet/own greet/src/._lib.ceru greet/src/lib.ceru";
    common_hash(&folder, setup, &["greet", "mac.tgz"]);
}

#[test]
fn a_file_url_is_decoded() {
    let origins =
        ["greet", "file://$PWD/my%20greet.tgz", "file://localhost$PWD/my%20greet.tgz", "file:$PWD/my%20greet.tgz"];
    common_hash(&workspace(), "tar czf 'my greet.tgz' greet", &origins);
}

#[test]
fn a_link_is_a_copy_of_its_file_or_folder() {
    let Some(_) = tool("git") else { return };
    let setup = format!(
        "(cd greet && ln -s z.ceru a.ceru && ln -s lib/lib.ceru z.ceru && ln -s src lib && ln -s lib.ceru src/again) \
         && cp -rL greet copied && tar czf greet.tgz --sort=name greet && cd greet && {COMMIT}"
    );
    common_hash(&workspace(), &setup, &["copied", "greet", "greet.tgz", "git+greet"]);
}

#[test]
fn links_that_never_end_or_that_leave_are_refused() {
    let doubling =
        "mkdir d0 && for n in $(seq 30); do mkdir d$n; ln -s ../d$((n - 1)) d$n/a; ln -s ../d$((n - 1)) d$n/b; done";
    for (links, message) in [
        ("ln -s a b && ln -s b a", "leads back"),
        ("ln -s .. src/up", "leads back"),
        ("ln -s src/../.. a && ln -s a/.. b", "leads back"),
        ("ln -s ../../app out", "leaves the package"),
        ("ln -s nothing a", "does not lead to"),
        (doubling, "at most 256 MiB"),
    ] {
        let folder = workspace();
        let stderr =
            shell(&folder, &format!("(cd greet && {links}) && tar czf a.tgz --sort=name greet && $0 fetch a.tgz"))
                .failure();
        assert!(stderr.contains(message), "{links}: {stderr}");
        if links != doubling {
            shell(&folder, "$0 fetch greet").failure();
        }
    }
}

#[test]
fn a_commit_has_the_hash_of_its_checkout_on_any_machine() {
    let Some(_) = tool("git") else { return };
    let folder = workspace();
    folder.write("greet/.gitattributes", "version export-subst\nsrc export-ignore\n*.ceru filter=upper\n");
    folder.write("greet/version", "$Format:%H$\n");
    let hash = common_hash(&folder, &format!("cd greet && {COMMIT}"), &["greet", "git+greet"]);
    folder.write("home/git/attributes", "* text eol=crlf\n");
    folder.write("home/git/config", "[filter \"upper\"]\nsmudge = tr a-z A-Z\n[core]\nautocrlf = true\n");
    assert_eq!(shell(&folder, "XDG_CONFIG_HOME=$PWD/home $0 fetch git+greet").success().trim(), hash);
}

#[test]
fn submodules_and_sha256_repositories_are_fetched_whole() {
    let Some(_) = tool("git") else { return };
    let folder = workspace();
    folder.write("deep/words.ceru", "pub const WORD: string = \"deep\";");
    folder.write("inner/.gitmodules", "[submodule \"a.b\"]\npath = my deep\nurl = ../deep\n");
    folder.write("greet/.gitmodules", "[submodule \"inner\"]\npath = src/inner\nurl = ../inner\n");
    let setup = format!(
        "export GIT_DEFAULT_HASH=sha256 && (cd deep && {COMMIT}) && cp -r deep 'inner/my deep' && (cd inner && {COMMIT}) \
         && cp -r inner greet/src && cd greet && {COMMIT}"
    );
    let hash = common_hash(&folder, &setup, &["greet", "git+greet", "git+greet#$(git -C greet rev-parse HEAD)"]);
    assert!(folder.join(&format!("cache/packages/{hash}/src/inner/my deep/words.ceru")).is_file());
    assert!(shell(&folder, "rm -rf deep && $0 fetch git+greet").failure().contains("submodule `my deep`"));
}

#[test]
fn the_hashes_of_the_first_release_still_verify() {
    let Some(_) = tool("git") else { return };
    let (folder, manifest) = (Folder::new(), include_str!("released.toml"));
    folder.write("cerune.toml", manifest);
    folder.write("make.sh", std::fs::read(repository("tests/commands/packages/released.sh")).unwrap());
    let names = ["folder", "plain", "exported", "outer", "archive", "members", "apple", "percent"];
    let imports = names.map(|name| format!("import \"pkg:{name}\" as {name};\n")).concat();
    folder.write("main.ceru", imports + &names.map(|name| format!("print({name}::NAME);\n")).concat());
    assert_eq!(shell(&folder, "sh make.sh && $0 run main.ceru").success(), names.join("\n") + "\n");
    assert_eq!(folder.read("cerune.toml"), manifest.as_bytes());

    for (origin, was_right) in [
        ("folder", true),
        ("git+plain", true),
        ("archive.tgz", true),
        ("git+exported", false),
        ("git+outer", false),
        ("members.tgz", false),
        ("apple.tgz", false),
    ] {
        let hash = shell(&folder, &format!("$0 fetch {origin}")).success();
        assert_eq!(manifest.contains(hash.trim()), was_right, "{origin}");
    }
}
