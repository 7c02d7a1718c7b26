//! `cerune lsp`.

use crate::cli::{Failure, Subcommand, flags};

pub const COMMANDS: &[Subcommand] = &[Subcommand {
    name: "lsp",
    about: "Serve an editor, on standard input and output",
    example: "cerune lsp",
    // Some clients pass `--stdio` unasked.
    arguments: |command| command.arg(flags::switch("stdio", "").hide(true)),
    run: |_| if cerune_lsp::serve()? { Ok(()) } else { Err(Failure::Exit(1)) },
}];
