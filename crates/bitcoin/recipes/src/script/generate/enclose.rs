//! The proper envelopes for a program.

use fathomline_consensus::script::Version;

use crate::blob::Blob;
use crate::dice::Dice;
use crate::script::curve::KEYS;
use crate::script::program::Program;
use crate::script::spend::{Envelope, Leaf, Spend};

pub const VERSIONS: [Version; 3] = [Version::Legacy, Version::WitnessV0, Version::Tapscript];

#[track_caller]
pub fn version(dice: &mut Dice) -> Version {
    dice.pick(&VERSIONS)
}

pub fn annex(dice: &mut Dice) -> Blob {
    let length = dice.pick(&[0, 0, 1, 5, 32, 251, 252, 521]);
    Blob::of([vec![0x50], dice.bytes(length)].concat())
}

pub fn leaf(dice: &mut Dice) -> Leaf {
    Leaf {
        internal_key: dice.below(KEYS) as u8,
        depth: dice.pick(&[0, 0, 0, 1, 1, 2, 3]),
        shared_bytes: dice.pick(&[0, 0, 0, 1, 8, 16, 31, 32]),
        annex: dice.one_in(4).then(|| annex(dice)),
        ..Leaf::default()
    }
}

/// A proper envelope in which the program runs under `version`.
pub fn enclose_as(dice: &mut Dice, program: Program, version: Version) -> Spend {
    let (envelope, wrapped) = match version {
        Version::Legacy => match dice.below(6) {
            0 => (Envelope::InputScript, false),
            1 | 2 => (Envelope::Bare, program.unsigned(version).script().len() <= 520),
            _ => (Envelope::Bare, false),
        },
        Version::WitnessV0 => (Envelope::WitnessScript, dice.one_in(4)),
        Version::Tapscript => (Envelope::TaprootLeaf(leaf(dice)), false),
    };
    Spend { wrapped, ..Spend::new(program, envelope) }
}

/// Tapscript comes less often, since its commitment costs more than all the rest of a case.
pub fn enclose(dice: &mut Dice, program: Program) -> Spend {
    let version = dice.weighted(&[(2, Version::Legacy), (2, Version::WitnessV0), (1, Version::Tapscript)]);
    enclose_as(dice, program, version)
}
