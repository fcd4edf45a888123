//! What someone with no key can take or destroy.

use super::hunt::{Hunt, Opening, has_free_rider};
use super::{Kind, escape, repeat};
use crate::deployment::KAS;
use crate::describe::kas;
use crate::walk::{Coin, Position};

pub fn search(hunt: &Hunt<'_>, openings: &[Opening<'_>]) {
    let own =
        || openings.iter().filter(|opening| hunt.concerns(opening) && !has_free_rider(hunt.program(), opening.frame()));
    for kind in [Kind::Theft, Kind::Drain] {
        for opening in own() {
            if !hunt.has_blamed(opening.entry()) {
                try_to(hunt, kind, &opening.at, &opening.coin);
            }
        }
    }
}

/// What is left to try once no short sequence takes the funds: calls before their time, and calls over and over.
pub fn persist(hunt: &Hunt<'_>, openings: &[Opening<'_>]) {
    let mut routes: Vec<&Opening<'_>> = Vec::new();
    for opening in openings.iter().filter(|opening| hunt.concerns(opening) && opening.company.is_plain()) {
        escape::void_lock(hunt, opening, openings);
        if opening.leak > 0 && !routes.iter().any(|tried| tried.frame().is_like(opening.frame())) {
            repeat::search(hunt, opening);
            routes.push(opening);
        }
    }
}

/// Judges a sequence of calls that begins with `first`.
pub fn follow(hunt: &Hunt<'_>, first: &Opening<'_>, at: &Position<'_>) {
    if !try_to(hunt, Kind::Theft, at, &first.coin) {
        try_to(hunt, Kind::Drain, at, &first.coin);
    }
}

fn try_to(hunt: &Hunt<'_>, kind: Kind, at: &Position<'_>, coin: &Coin) -> bool {
    let (flows, mut least) = (at.flows(), hunt.large(&at.walk, coin));
    // A payment that is on its way to someone else is stolen however small it is beside the balance.
    let on_its_way =
        hunt.world.news.iter().filter(|news| news.pending.is_some() && news.entry == at.walk.frames[0].entry());
    if let Some(paid) =
        on_its_way.map(|news| news.paid).find(|&paid| paid >= i128::from(KAS / 2) && kind == Kind::Theft)
    {
        least = least.min((paid * 9 / 10).max(hunt.deployment().fee_allowance + 1));
    }
    let goal = if kind == Kind::Theft { &flows.pocketed } else { &flows.leaked };
    let Some(walk) = hunt.push(&at.walk, goal, least) else { return false };
    let [gain, balance] = [goal, &coin.value].map(|amount| kas(walk.store.ints.value(amount)));
    let (verb, outcome) = match kind {
        Kind::Theft => {
            ("take", format!("a stranger, who holds no key, ends {gain} richer; the instance held {balance}"))
        }
        _ => {
            ("destroy", format!("{gain} of the {balance} in the instance reach neither a successor nor a named payee"))
        }
    };
    let title = format!("anyone can {verb} the funds through {}", hunt.path(&walk));
    let details = escape::tampering(hunt, &walk).into_iter().chain([outcome]).collect();
    hunt.convict_walk(&walk, kind, title, details)
}
