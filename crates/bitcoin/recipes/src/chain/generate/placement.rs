//! Puts the input or transaction that matters among harmless ones.

use crate::block::generate::crowd;
use crate::block::plan::BlockPlan;
use crate::block::tx::{InputPlan, Source, TxPlan};
use crate::chain::episode::{Episode, Parent};
use crate::dice::Dice;
use crate::script::values::{DISABLE_FLAG, TIME_FLAG};

/// A transaction with this input among others that raise no objection. One in four of those is much older.
pub fn among_inputs(dice: &mut Dice, input: InputPlan) -> TxPlan {
    let (before, after) = (usize::from(crowd(dice)), dice.pick(&[0, 1, 0, 1, 2]));
    let mut tx = TxPlan::spending(vec![Source::Crumb; before + after]);
    for other in &mut tx.inputs {
        other.sequence = dice.pick(&[u32::MAX, u32::MAX - 1, DISABLE_FLAG | 0xffff, 0, TIME_FLAG]);
    }
    if let Some(old) = dice.element(&mut tx.inputs).filter(|_| dice.one_in(4)) {
        *old = InputPlan { source: Source::Fresh, sequence: dice.pick(&[1, 90, TIME_FLAG | 1]) };
    }
    tx.inputs.insert(before, input);
    tx
}

/// A block for each transaction that is to be refused, all on the latest block.
pub fn each_refused(dice: &mut Dice, episode: Episode, txs: Vec<TxPlan>) -> Episode {
    let blocks = (0..).zip(txs).map(|(back, tx)| (Parent::Back(back), BlockPlan::around(tx, dice)));
    blocks.fold(episode, |episode, (parent, block)| episode.on(parent, 0, block))
}
