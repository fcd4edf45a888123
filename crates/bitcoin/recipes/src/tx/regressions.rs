//! Fixed transactions, each with the rule that refuses it.

use fathomline_consensus::{Amount, Rule};

use super::recipe::{Input, OddLength, Output, Padding, Recipe};
use crate::blob::{Blob, Edit};

/// From mainnet: the genesis block, block 170 and block 866,342.
const REAL: [(&str, &str); 4] = [
    (
        "the genesis coinbase",
        "01000000010000000000000000000000000000000000000000000000000000000000000000ffffffff4d04ffff001d0104455468\
         652054696d65732030332f4a616e2f32303039204368616e63656c6c6f72206f6e206272696e6b206f66207365636f6e64206261\
         696c6f757420666f722062616e6b73ffffffff0100f2052a01000000434104678afdb0fe5548271967f1a67130b7105cd6a828e0\
         3909a67962e0ea1f61deb649f6bc3f4cef38c4f35504e51ec112de5c384df7ba0b8d578a4c702b6bf11d5fac00000000",
    ),
    (
        "the first payment",
        "0100000001c997a5e56e104102fa209c6a852dd90660a20b2d9c352423edce25857fcd3704000000004847304402204e45e16932\
         b8af514961a1d3a1a25fdf3f4f7732e9d624c6c61548ab5fb8cd410220181522ec8eca07de4860a4acdd12909d831cc56cbbac46\
         22082221a8768d1d0901ffffffff0200ca9a3b00000000434104ae1a62fe09c5f51b13905f07f06b99a2f7159b2225f374cd378d\
         71302fa28414e7aab37397f554a7df5f142c21c1b7303b8a0626f1baded5c72a704f7e6cd84cac00286bee0000000043410411db\
         93e1dcdb8a016b49840f8c53bc1eb68a382e97b1482ecad7b148a6909a5cb2e0eaddfb84ccf9744464f82e160bfa9b8b64f9d4c0\
         3f999b8643f656b412a3ac00000000",
    ),
    (
        "a real SegWit spend",
        "020000000001016c22820cba0014343b08c1dad0e51047a1703c66378c81ac1f0e5c5cbf4501f40000000000fdffffff01918300\
         0000000000160014989529cff9aa9501f68cb50df32d9795fe499fca02483045022100c16d2d8c6e0289efa9a04e5b339df5c46e\
         2bd7ec69f85f17e1774133da99cba702207a63d862c986f7aebf9fbc3c727e710372e8ef081d4f62d3338cd92295b8aa9e012102\
         d056d6a721692e115206531075dc8d1f8724f25ae51df67f8c39f94437433a3b00000000",
    ),
    (
        "a real taproot spend",
        "02000000000101bfd27c527879ae1edf35a92e54bd829dfea8676fbf0851ad6a4e56a869ae73930100000000fdffffff02000000\
         00000000000a6a5d071489f03414da034597070000000000225120fc359e69bb674ef69ba7e421956eea235fc430e01d04509e35\
         1ca94fb941619a014055cff097fdf29fa4127f1d65f19c004999bef30a820c80c29a2434500b0a8539cc3cf8f372baba30bbfa08\
         77cea5b5422941a16c7956a969c0ea98a2a9c9bc4900000000",
    ),
];

type Regression = (&'static str, Vec<u8>, Option<Rule>);

pub fn all() -> Vec<Regression> {
    let real = REAL.map(|(name, text)| (name, hex::decode(text).expect("the text is hex"), None));
    let made = malformed().into_iter().chain(refused()).chain(large());
    real.into_iter()
        .chain(made.map(|(name, recipe, rule)| (name, recipe.encode().expect("it is small enough"), rule)))
        .collect()
}

fn changed(change: impl FnOnce(&mut Recipe)) -> Recipe {
    let mut recipe = Recipe::default();
    change(&mut recipe);
    recipe
}

fn malformed() -> Vec<(&'static str, Recipe, Option<Rule>)> {
    let count = |value, width| changed(|tx| tx.odd_lengths.push(OddLength { place: 0, value, width }));
    vec![
        ("no bytes", changed(|tx| tx.edits.push(Edit::Cut(0))), Some(Rule::WireComplete)),
        ("a lock time cut short", changed(|tx| tx.edits.push(Edit::Cut(-1))), Some(Rule::WireComplete)),
        ("trailing bytes", changed(|tx| tx.edits.push(Edit::append([1, 2, 3]))), None),
        ("a count in three bytes", count(None, 2), Some(Rule::WireSizeCanonical)),
        ("a count in nine bytes", count(None, 8), Some(Rule::WireSizeCanonical)),
        ("an unbounded count", count(Some(u64::MAX), 8), Some(Rule::WireSizeInRange)),
        ("a witness flag with no witness", changed(|tx| tx.flag = Some(1)), Some(Rule::WireWitnessPresent)),
        ("an unknown flag", changed(|tx| tx.flag = Some(2)), Some(Rule::WireFlagKnown)),
    ]
}

fn refused() -> Vec<(&'static str, Recipe, Option<Rule>)> {
    let paying = |amount, times| changed(|tx| tx.outputs = vec![Output { amount, times, ..Output::default() }]);
    let coinbase = |length| changed(|tx| tx.inputs = vec![Input::coinbase(length)]);
    vec![
        ("no output", changed(|tx| tx.outputs.clear()), Some(Rule::TxHasOutputs)),
        ("nothing at all", changed(|tx| (tx.inputs, tx.outputs) = (vec![], vec![])), Some(Rule::TxHasInputs)),
        ("an output of zero", paying(0, 1), None),
        ("a negative output", paying(-1, 1), Some(Rule::TxOutputNotNegative)),
        ("the whole supply", paying(Amount::SUPPLY.0, 1), None),
        ("the supply twice", paying(Amount::SUPPLY.0, 2), Some(Rule::TxTotalWithinSupply)),
        ("the overflow of CVE-2010-5139", paying(9_223_372_036_854_277_039, 2), Some(Rule::TxOutputWithinSupply)),
        (
            "the duplicate input of CVE-2018-17144",
            changed(|tx| tx.inputs.push(Input::default())),
            Some(Rule::TxInputsDistinct),
        ),
        ("a null input beside another", changed(|tx| tx.inputs.push(Input::coinbase(2))), Some(Rule::TxInputNotNull)),
        ("a coinbase script of 1 byte", coinbase(1), Some(Rule::CoinbaseScriptMin)),
        ("a coinbase script of 100 bytes", coinbase(100), None),
        ("a coinbase script of 101 bytes", coinbase(101), Some(Rule::CoinbaseScriptMax)),
    ]
}

fn large() -> Vec<(&'static str, Recipe, Option<Rule>)> {
    let padded = |padding| changed(|tx| tx.padding = Some(padding));
    vec![
        ("a stripped size of 999,999", padded(Padding::OutputScript(999_999)), None),
        ("a stripped size of 1,000,000", padded(Padding::OutputScript(1_000_000)), None),
        ("a stripped size of 1,000,001", padded(Padding::OutputScript(1_000_001)), Some(Rule::TxFitsInBlock)),
        ("an output script of 10,001 bytes", changed(|tx| tx.outputs[0].script = Blob::filled(10_001)), None),
        ("a witness item of 11,001 bytes", padded(Padding::WitnessItem(11_001)), None),
        ("500,001 witness items", changed(|tx| tx.inputs[0].witness.push((Blob::default(), 500_001))), None),
    ]
}

#[cfg(test)]
mod tests {
    use fathomline_consensus::{Plain, Transaction};

    use super::*;

    #[test]
    fn each_regression_case_meets_the_rule_that_it_names() {
        for (name, bytes, rule) in all() {
            let verdict = Transaction::parse(&bytes, &mut Plain).and_then(|tx| tx.check(&mut Plain));
            assert_eq!(verdict.err().map(|check| check.rule), rule, "{name}");
        }
    }

    #[test]
    fn padding_gives_the_exact_stripped_size() {
        let sizes = large().into_iter().take(3).map(|(_, recipe, _)| recipe.encode().unwrap().len());
        assert!(sizes.eq([999_999, 1_000_000, 1_000_001]));
    }
}
