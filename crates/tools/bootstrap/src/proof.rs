//! The three proofs. The two about the seed come first, since they need no image.

use std::path::Path;

use cerune_driver::{Error, Result};

use crate::files::{self, Digest, Tree};
use crate::host::{CHAIN_1_SOURCE, run_compiler};
use crate::seed::SEED;
use crate::stages::{WARM, build_warm_image};
use crate::{Bootstrap, COMPILER, Host, Stage, Step};

/// The products that may not depend on the host. That of `target-1` is the C compiler's business.
const COMPARED: [Stage; 4] = [Stage::Host1, Stage::Host2, Stage::Genesis, Stage::Target2];

impl Bootstrap<'_> {
    /// Works in a folder of `out` for each host, and gives the claims that it has proved. The seed is always a host.
    pub fn verify(&self, chosen: &[Host], out: &Path) -> Result<[String; 3]> {
        let mut hosts = [chosen, &[Host::Seed]].concat();
        hosts.sort();
        hosts.dedup();
        if hosts == [Host::Seed] {
            return Err(Error::new("the seed cannot vouch for itself; name another host too"));
        }
        self.require_checkout()?;
        hosts.iter().try_for_each(|host| host.require())?;
        files::claim(out)?;
        for &host in &hosts {
            self.run_stage(Stage::Host1, host, &out.join(host.name()))?;
        }
        let diverse = self.prove_diverse_compiling(hosts[0], out)?;
        let seed = self.prove_seed(&out.join("remade"))?;
        Ok([self.prove_hosts_agree(&hosts, out)?, diverse, seed])
    }

    fn prove_diverse_compiling(&self, host: Host, out: &Path) -> Result<String> {
        let step = |host, name| Step { host, name, product: CHAIN_1_SOURCE };
        let grown = self.step(step(Host::Seed, "chain-1"), &out.join(Host::Seed.name()), || Ok(()))?;
        let root = out.join(host.name());
        let emit = || run_compiler(&root, &["emit-c", COMPILER, "-D", "env=full", "-o", CHAIN_1_SOURCE]);
        if self.step(step(host, "emit-c"), &root, emit)? != grown {
            return Err(Error::new("the Rust compiler's build of selfhost/ does not emit the cerune3.c of chain 1"));
        }
        Ok("selfhost/, built by the Rust compiler, emits the cerune3.c of chain 1".to_owned())
    }

    fn prove_seed(&self, folder: &Path) -> Result<String> {
        let (commit, sources) = self.sources_of_seed()?;
        if self.make_seed(&sources, folder)? != digest(self.checkout, SEED)? {
            return Err(Error(format!("{SEED} is not what the sources of commit {commit} make")));
        }
        Ok(format!("the sources of commit {commit:.12} remake the seed"))
    }

    fn prove_hosts_agree(&self, hosts: &[Host], out: &Path) -> Result<String> {
        let (first, reference) = (hosts[0], out.join(hosts[0].name()));
        for &host in hosts {
            let root = out.join(host.name());
            for &stage in &Stage::ALL[1..] {
                self.run_stage(stage, host, &root)?;
            }
            for product in COMPARED.map(Stage::product) {
                if digest(&root, product)? != digest(&reference, product)? {
                    return Err(Error(format!("the hosts {first} and {host} differ in {product}")));
                }
            }
        }
        let step = Step { host: first, name: "rebuild", product: "again.core" };
        if self.step(step, &reference, || build_warm_image(&reference, WARM, step.product))?
            != digest(&reference, WARM)?
        {
            return Err(Error::new("the warm image does not rebuild itself"));
        }
        let names: Vec<_> = hosts.iter().map(|host| host.name()).collect();
        Ok(format!("the objects and both images are the same from {}, and {WARM} rebuilds itself", names.join(", ")))
    }
}

fn digest(root: &Path, product: &str) -> Result<Digest> {
    Ok(Tree::read(root, &[product])?.digest())
}
