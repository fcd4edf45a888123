//! `fathomline explain`.

mod arguments;
mod document;
mod explanation;
mod formats;
mod guess;
mod input;
mod stages;
mod text;
mod trace;

use anyhow::{Context, Result, ensure};
use fathomline_evidence::form::words::counted;

pub use self::arguments::Explain;
use self::explanation::{Explanation, InFile};
use self::input::Input;
use crate::exit::Exit;
use crate::session::Session;

impl Explain {
    pub fn execute(self, session: &Session) -> Result<Exit> {
        let explanation = self.explanation()?;
        session.answer(&text::render(&explanation, session.options.verbose), &explanation)?;
        Ok(if explanation.is_clean() { Exit::Clean } else { Exit::Findings })
    }

    fn explanation(&self) -> Result<Explanation> {
        let documents = formats::read(Input::read(&self.subject)?, self.kind)?;
        let spent = self.spent.iter().map(|argument| input::outputs(argument)).collect::<Result<Vec<_>>>()?.concat();
        let count = documents.len();
        ensure!(
            self.spent.is_empty() || count == 1 || self.block.is_some(),
            "--spent is for one block; choose it with --block"
        );
        let mut last = None;
        for (number, mut document) in
            documents.into_iter().enumerate().filter(|(at, _)| self.block.is_none_or(|it| it == *at))
        {
            if !self.spent.is_empty() {
                document.spent = Some(spent.clone());
            }
            let explanation = last.insert(stages::explain(self, &document)?);
            explanation.in_file =
                (count > 1).then_some(InFile { block: number, blocks: count, first_tested: self.block.unwrap_or(0) });
            if !explanation.is_clean() {
                break;
            }
        }
        last.with_context(|| format!("--block counts from 0, and the input holds {}", counted(count, "block")))
    }
}
