//! The variables and programs that a program may use.
//!
//! Invariant: a child starts only if the command line names its program, and each variable that the program sets for it.
//! The library asks first, so as to stop with a clear message, but an image need not have been made by a compiler.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use cerune_host::{Child, Folder, Grant, Outside, Plan, os_error};
use cerune_stdlib::OsError;
use serde_json::Value;

use crate::child::Running;

/// One more than `rt:registry` takes.
const MOST_CONFIG_BYTES: u64 = (1 << 20) + 1;

#[derive(Clone, Debug, Default)]
pub struct Grants {
    pub has_all: bool,
    pub variables: Vec<OsString>,
    pub programs: Vec<OsString>,
    /// From [`Self::read_process_config`].
    pub process_config: Option<Result<Vec<u8>, OsError>>,
}

impl Grants {
    /// The library reports what is wrong with the file.
    pub fn read_process_config(path: &Path) -> Result<Vec<u8>, OsError> {
        let mut bytes = Vec::new();
        File::open(path).and_then(|file| file.take(MOST_CONFIG_BYTES).read_to_end(&mut bytes)).map_err(os_error)?;
        Ok(bytes)
    }

    fn command(&self, plan: &Plan, root: Option<&dyn Folder>) -> Result<Command, OsError> {
        let is_set = |&(name, _): &(&OsStr, _)| self.grants(Grant::Variable, name);
        if !self.grants(Grant::Program, plan.program.as_ref()) || !plan.variables.iter().all(is_set) {
            return Err(OsError::Denied);
        }
        let locate = |path: &Path| root.ok_or(OsError::OutsideRoot)?.locate(path);
        let home = if root.is_some() { locate(Path::new("."))? } else { env::current_dir().map_err(os_error)? };
        let mut command = Command::new(find(plan.program, &home)?);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, plan.program);
        command.current_dir(if plan.directory.as_os_str().is_empty() { home } else { locate(plan.directory)? });
        Ok(command)
    }

    fn registered_command(&self, plan: &Plan) -> Result<Command, OsError> {
        let bytes = self.process_config()?;
        let config: Value = serde_json::from_slice(bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes))
            .map_err(|_| OsError::Denied)?;
        let variables = plan.variables.iter().map(|&(name, value)| [name, value].map(|text| text.to_str()).to_vec());
        let variables = Value::from_iter(variables);
        let is_planned = |target: &Value| {
            let is = |key: &str, path: &Path| target[key].as_str().is_some_and(|text| path.as_os_str() == text);
            is("executable", plan.program) && is("directory", plan.directory) && target["environment"] == variables
        };
        if !config["targets"].as_array().is_some_and(|targets| targets.iter().any(is_planned)) {
            return Err(OsError::Denied);
        }
        let mut command = Command::new(plan.program);
        command.current_dir(plan.directory).env_clear();
        Ok(command)
    }
}

/// Only our own `PATH` is searched, so that a granted name cannot be made to mean another file.
fn find(program: &Path, home: &Path) -> Result<PathBuf, OsError> {
    if program.file_name() != Some(program.as_os_str()) {
        return Ok(home.join(program));
    }
    let found = which::which_global(program).map_err(|_| OsError::NotFound)?;
    std::path::absolute(found).map_err(os_error)
}

impl Outside for Grants {
    fn grants(&self, kind: Grant, name: &OsStr) -> bool {
        let granted = if kind == Grant::Variable { &self.variables } else { &self.programs };
        self.has_all || granted.iter().any(|known| known == name || cfg!(windows) && known.eq_ignore_ascii_case(name))
    }

    fn variables(&self) -> Vec<u8> {
        let granted = env::vars_os().filter(|(name, _)| self.grants(Grant::Variable, name));
        granted
            .flat_map(|(name, value)| [name.as_encoded_bytes(), b"=", value.as_encoded_bytes(), b"\0"].concat())
            .collect()
    }

    fn process_config(&self) -> Result<Vec<u8>, OsError> {
        self.process_config.clone().unwrap_or(Err(OsError::Unsupported))
    }

    fn start(&self, plan: &Plan, root: Option<&dyn Folder>) -> Result<Box<dyn Child>, OsError> {
        let mut command = if plan.is_registered { self.registered_command(plan) } else { self.command(plan, root) }?;
        command.args(&plan.arguments).envs(plan.variables.iter().copied());
        Ok(Box::new(Running::start(command, plan)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan<'a>(program: &'a str, variables: &[(&'a str, &'a str)], is_registered: bool) -> Plan<'a> {
        Plan {
            program: program.as_ref(),
            directory: if is_registered { "/none" } else { "" }.as_ref(),
            arguments: Vec::new(),
            variables: variables.iter().map(|&(name, value)| (name.as_ref(), value.as_ref())).collect(),
            pipes_input: true,
            pipes_output: true,
            is_registered,
        }
    }

    #[test]
    fn a_plan_is_held_to_the_grants() {
        let config = r#"{"targets": [{"executable": "/none/b", "directory": "/none", "environment": [["B", "1"]]}]}"#;
        let grants = Grants {
            has_all: false,
            variables: vec!["A".into()],
            programs: vec!["/none/a".into()],
            process_config: Some(Ok(config.into())),
        };
        let refusal = |plan: Plan| grants.start(&plan, None).err();
        assert_eq!(refusal(plan("/none/a", &[("A", "1")], false)), Some(OsError::NotFound));
        assert_eq!(refusal(plan("/none/a", &[("B", "1")], false)), Some(OsError::Denied));
        assert_eq!(refusal(plan("/none/b", &[], false)), Some(OsError::Denied));
        assert_ne!(refusal(plan("/none/b", &[("B", "1")], true)), Some(OsError::Denied));
        assert_eq!(refusal(plan("/none/b", &[("B", "2")], true)), Some(OsError::Denied));
        assert_eq!(refusal(plan("/none/a", &[("B", "1")], true)), Some(OsError::Denied));
    }
}
