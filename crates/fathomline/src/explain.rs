//! `fathomline explain`.

mod arguments;
mod explanation;
mod guess;
mod input;
mod stages;
mod text;
mod trace;

use anyhow::Result;

pub use self::arguments::Explain;
use crate::exit::Exit;
use crate::session::Session;

impl Explain {
    pub fn execute(self, session: &Session) -> Result<Exit> {
        let bytes = input::bytes(&self.subject)?;
        let spent = self.spent.iter().map(|argument| input::outputs(argument)).collect::<Result<Vec<_>>>()?.concat();
        let explanation = stages::explain(&self, &bytes, &spent)?;
        session.answer(&text::render(&explanation, session.options.verbose), &explanation)?;
        Ok(if explanation.refusal.is_none() && explanation.agree { Exit::Clean } else { Exit::Findings })
    }
}
