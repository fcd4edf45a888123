//! What sets the five networks apart. The values are those of Bitcoin Core 31.

use ruint::uint;

use crate::block::{Block, Header};
use crate::hash::{BlockHash, from_hex, sha256d};
use crate::pow::{Bits, Target, U256, Work};
use crate::script::opcode::OP_CHECKSIG;
use crate::script::{Flags, push_data};
use crate::transaction::{Draft, DraftInput, DraftOutput, OutPoint};
use crate::units::{Amount, Height, Sequence};
use crate::wire::Sink;

/// The seconds that a block should take.
pub const BLOCK_INTERVAL: i64 = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Network {
    Mainnet,
    Testnet3,
    Testnet4,
    Signet,
    Regtest,
}

/// The height of the first block under each soft fork that did not apply from the start.
#[derive(Clone, Copy, Debug)]
pub struct Activations {
    pub bip34: Height,
    pub bip65: Height,
    pub bip66: Height,
    /// BIPs 68, 112 and 113.
    pub csv: Height,
    /// BIP 141's commitment, and BIP 147.
    pub segwit: Height,
}

#[derive(Clone, Debug)]
pub struct Params {
    pub network: Network,
    /// The four bytes before each block in a block file.
    pub magic: [u8; 4],
    pub genesis_hash: BlockHash,
    pub halving_interval: u32,
    pub activations: Activations,
    pub pow_limit: Target,
    /// In blocks.
    pub retarget_period: u32,
    pub retargets: bool,
    pub late_blocks_are_easy: bool,
    pub bip94: bool,
    pub signet_challenge: Option<Vec<u8>>,
    /// The block at BIP 34's height. On a chain through it, coinbases cannot repeat for a long while.
    pub bip34_block: Option<BlockHash>,
    /// Blocks whose coinbase repeated an earlier one before BIP 30.
    pub repeated_coinbases: &'static [BlockHash],
    /// Blocks that break P2SH, witness or taproot rules, which otherwise apply from the start, and their flags.
    pub script_exceptions: &'static [(BlockHash, Flags)],
    /// A node takes a chain with less work to be still syncing. It is no rule.
    pub synced_work: Work,
}

impl Activations {
    const fn at([bip34, bip65, bip66, csv, segwit]: [u32; 5]) -> Self {
        let (bip34, bip65, bip66) = (Height(bip34), Height(bip65), Height(bip66));
        Self { bip34, bip65, bip66, csv: Height(csv), segwit: Height(segwit) }
    }
}

const MAINNET: Params = Params {
    network: Network::Mainnet,
    magic: [0xf9, 0xbe, 0xb4, 0xd9],
    genesis_hash: BlockHash::shown_as("000000000019d6689c085ae165831e934ff763ae46a2a6c172b3f1b60a8ce26f"),
    halving_interval: 210_000,
    activations: Activations::at([227_931, 388_381, 363_725, 419_328, 481_824]),
    pow_limit: Target(U256::MAX.wrapping_shr(32)),
    retarget_period: 2016,
    retargets: true,
    late_blocks_are_easy: false,
    bip94: false,
    signet_challenge: None,
    bip34_block: Some(BlockHash::shown_as("000000000000024b89b42a942fe0d9fea3bb44ab7bd1b19115dd6a759c0808b8")),
    repeated_coinbases: &[
        BlockHash::shown_as("00000000000a4d0a398161ffc163c503763b1f4360639393e0e4c8e300e0caec"),
        BlockHash::shown_as("00000000000743f190a18c5577a3c2d2a1f610ae9601ac046a38084ccb7cd721"),
    ],
    script_exceptions: &[
        (BlockHash::shown_as("00000000000002dc756eebf4f49723ed8d30cc28a5f108eb94b1ba88ac4f9c22"), Flags::NONE),
        (
            BlockHash::shown_as("0000000000000000000f14c35b2d841e986ab5441de8c585d5ffe55ea1e395ad"),
            Flags(Flags::P2SH.0 | Flags::WITNESS.0),
        ),
    ],
    synced_work: Work(uint!(0x1128750f82f4c366153a3a030_U256)),
};

/// What the younger networks have in common: mainnet's arithmetic, every soft fork, and no history.
const YOUNG: Params = Params {
    activations: Activations::at([1; 5]),
    bip34_block: None,
    repeated_coinbases: &[],
    script_exceptions: &[],
    synced_work: Work(U256::ZERO),
    ..MAINNET
};

const TESTNET3: Params = Params {
    network: Network::Testnet3,
    magic: [0x0b, 0x11, 0x09, 0x07],
    genesis_hash: BlockHash::shown_as("000000000933ea01ad0ee984209779baaec3ced90fa3f408719526f8d77f4943"),
    activations: Activations::at([21_111, 581_885, 330_776, 770_112, 834_624]),
    late_blocks_are_easy: true,
    bip34_block: Some(BlockHash::shown_as("0000000023b3a96d3484e5abb3755c413e7d41500f8e2a5c3f0dd01299cd8ef8")),
    script_exceptions: &[(
        BlockHash::shown_as("00000000dd30457c001f4095d208cc1296b0eed002427aa599874af7a432b105"),
        Flags::NONE,
    )],
    synced_work: Work(uint!(0x17dde1c649f3708d14b6_U256)),
    ..YOUNG
};

const TESTNET4: Params = Params {
    network: Network::Testnet4,
    magic: [0x1c, 0x16, 0x3f, 0x28],
    genesis_hash: BlockHash::shown_as("00000000da84f2bafbbc53dee25a72ae507ff4914b867c565be350b0da8bf043"),
    late_blocks_are_easy: true,
    bip94: true,
    synced_work: Work(uint!(0x9a0fe15d0177d086304_U256)),
    ..YOUNG
};

const REGTEST: Params = Params {
    network: Network::Regtest,
    magic: [0xfa, 0xbf, 0xb5, 0xda],
    genesis_hash: BlockHash::shown_as("0f9188f13cb7b2c71f2a335e3a4fc328bf5beb436012afca590b1a11466e2206"),
    halving_interval: 150,
    activations: Activations::at([1, 1, 1, 1, 0]),
    pow_limit: Target(U256::MAX.wrapping_shr(1)),
    retarget_period: 144,
    retargets: false,
    late_blocks_are_easy: true,
    ..YOUNG
};

const SIGNET_CHALLENGE: [u8; 71] = from_hex(
    "512103ad5e0edad18cb1f0fc0d28a3d4f1f3e445640337489abb10404f2d1e086be430\
     210359ef5021964fe22d6f8e05b2463c9540ce96883fe3b278760f048f5189f2e6c452ae",
);

const GENESIS_KEY: [u8; 65] = from_hex(
    "04678afdb0fe5548271967f1a67130b7105cd6a828e03909a67962e0ea1f61deb6\
     49f6bc3f4cef38c4f35504e51ec112de5c384df7ba0b8d578a4c702b6bf11d5f",
);

impl Params {
    pub fn of(network: Network) -> Self {
        match network {
            Network::Mainnet => MAINNET,
            Network::Testnet3 => TESTNET3,
            Network::Testnet4 => TESTNET4,
            Network::Signet => Self { synced_work: Work(uint!(0xb463ea0a4b8_U256)), ..Self::signet(&SIGNET_CHALLENGE) },
            Network::Regtest => REGTEST,
        }
    }

    /// The signet whose blocks satisfy `challenge`.
    pub fn signet(challenge: &[u8]) -> Self {
        let [a, b, c, d, ..] = sha256d(Vec::new().put_sized(challenge));
        Self {
            network: Network::Signet,
            magic: [a, b, c, d],
            genesis_hash: BlockHash::shown_as("00000008819873e925422c1ff0f99f7cc9bbb232af63a077a480a3633bee1ef6"),
            pow_limit: Bits(0x1e03_77ae).decode().0,
            signet_challenge: Some(challenge.to_vec()),
            ..YOUNG
        }
    }

    /// The new coins that a block may pay out.
    pub fn subsidy(&self, height: Height) -> Amount {
        Amount((50 * Amount::COIN.0).checked_shr(height.0 / self.halving_interval).unwrap_or(0))
    }

    /// The soft forks under which a block's scripts run.
    pub fn script_flags(&self, block: BlockHash, height: Height) -> Flags {
        let exception = self.script_exceptions.iter().find(|(hash, _)| *hash == block);
        let since = |activation, flags| if height >= activation { flags } else { Flags::NONE };
        exception.map_or(Flags::P2SH | Flags::WITNESS | Flags::TAPROOT, |&(_, flags)| flags)
            | since(self.activations.bip66, Flags::DERSIG)
            | since(self.activations.bip65, Flags::CHECKLOCKTIMEVERIFY)
            | since(self.activations.csv, Flags::CHECKSEQUENCEVERIFY)
            | since(self.activations.segwit, Flags::NULLDUMMY)
    }

    pub fn genesis(&self) -> Block {
        let (time, nonce) = match self.network {
            Network::Mainnet => (1_231_006_505, 2_083_236_893),
            Network::Testnet3 => (1_296_688_602, 414_098_458),
            Network::Testnet4 => (1_714_777_860, 393_743_547),
            Network::Signet => (1_598_918_400, 52_613_770),
            Network::Regtest => (1_296_688_602, 2),
        };
        let (headline, key): (_, &[u8]) = match self.network {
            Network::Testnet4 => {
                ("03/May/2024 000000000000000000001ebd58c244970b3aa9d783bb001011fbe8ea8e98e00e", &[0; 33])
            }
            _ => ("The Times 03/Jan/2009 Chancellor on brink of second bailout for banks", &GENESIS_KEY),
        };
        let mut input = DraftInput { out_point: OutPoint::NULL, sequence: Sequence::FINAL, ..DraftInput::default() };
        for data in [&[0xff, 0xff, 0, 0x1d][..], &[4], headline.as_bytes()] {
            push_data(&mut input.script, data);
        }
        let mut output = DraftOutput { amount: self.subsidy(Height::GENESIS), script: Vec::new() };
        push_data(&mut output.script, key);
        output.script.push(OP_CHECKSIG.0);

        let coinbase = Draft { version: 1, inputs: vec![input], outputs: vec![output], ..Draft::default() };
        let coinbase = coinbase.build().expect("the genesis coinbase is well-formed");
        let (merkle_root, bits) = (coinbase.txid().0, self.pow_limit.to_bits());
        let header = Header { version: 1, previous: BlockHash::default(), merkle_root, time, bits, nonce };
        Block::assemble(&header, &[coinbase]).expect("the genesis block is well-formed")
    }
}
