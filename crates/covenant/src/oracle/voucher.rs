//! A signed message that grants one payment, used for a second.

use super::Kind;
use super::hunt::{Hunt, Opening};
use crate::chain;
use crate::deployment::KAS;
use crate::describe::kas;
use crate::solve::Lin;
use crate::walk::{Company, Lock, Payee, Position};
use crate::world::News;

pub fn search(hunt: &Hunt<'_>, openings: &[Opening<'_>]) {
    let Some(news) = hunt.world.news.as_ref().filter(|news| news.pending.is_none() && !news.cheques.is_empty()) else {
        return;
    };
    if news.paid < i128::from(KAS / 2) || !hunt.begins_with(news.entry) {
        return;
    }
    for opening in openings.iter().filter(|opening| opening.entry() == news.entry) {
        replay(hunt, news, &opening.at, "again");
    }
    let (plan, twins) = hunt.world.plan.with_twin(hunt.deployment(), hunt.world.plan.steps.len() - 1);
    let from = hunt.position(&plan);
    let twin = from.walk.live(twins(news.spent)[1]);
    for company in Company::plain() {
        for at in hunt.calls(&from, &twin, news.entry, &company, &hunt.effort()) {
            replay(hunt, news, &at, "on another instance");
        }
    }
}

fn replay(hunt: &Hunt<'_>, news: &News, at: &Position<'_>, how: &str) {
    let frame = at.walk.frame();
    if hunt.has_blamed(news.entry) || !frame.vouchers.iter().any(|voucher| news.cheques.contains(voucher)) {
        return;
    }
    let was_paid = |lock: &Lock| matches!(lock, Lock::Script(script) if at.walk.store.known(script).is_some_and(|script| news.payees.contains(&chain::Lock::Script(script))));
    let again = frame.outputs.iter().filter(|made| made.payee == Payee::Named && was_paid(&made.coin.lock));
    let gain = again.map(|made| &made.coin.value).sum::<Lin>() + at.flows().pocketed;
    let Some(walk) = hunt.push(&at.walk, &gain, (news.paid / 2).max(hunt.deployment().fee_allowance + 1)) else {
        return;
    };
    let kind = if hunt.party.role.is_some() { Kind::Escape } else { Kind::Theft };
    let title = format!("a signed message for `{}` can be used {how}", hunt.name(news.entry));
    let details = vec![format!(
        "after the honest call was paid, {} shows its signature and draws {} more",
        hunt.who(),
        kas(walk.store.ints.value(&gain))
    )];
    hunt.convict_walk(&walk, kind, title, details);
}
