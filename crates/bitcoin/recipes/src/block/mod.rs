//! The block target: a block, checked without a chain.

pub(crate) mod coinbase;
pub(crate) mod context;
pub(crate) mod generate;
pub(crate) mod plan;
mod signet;
pub(crate) mod tx;

use fastrand::Rng;
use fathomline_cases::{BlockCase, Case, Network};
use fathomline_consensus::{self as consensus, Amount, BlockHash, Flags, Header, Params};
use serde::{Deserialize, Serialize};

use self::coinbase::Commitment;
use self::context::BlockContext;
use self::plan::{BlockPlan, Clock, Disorder, Tamper};
use self::signet::Solution;
use self::tx::{Coin, CoinSource, OutputPlan, Source, TxHistory, TxPlan};
use crate::blob::{Blob, Edit};
use crate::dice::{Decks, Dice};
use crate::generator::{Generator, Regression};
use crate::mined;
use crate::script::spend::Spend;
use crate::script::{ScriptRecipe, mutate};
use crate::shrink::Simpler;

pub(crate) const PUBLIC_NETWORKS: [Network; 4] =
    [Network::Mainnet, Network::Testnet3, Network::Testnet4, Network::Signet];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockRecipe {
    block: BlockPlan,
    /// Takes the place of the block's own header, for its proof of work.
    borrowed_header: Option<Borrowed>,
    solution: Option<Solution>,
    tamper: Option<Tamper>,
    /// With a solution, the network is the signet of its challenge.
    network: Network,
    check_proof_of_work: bool,
    check_merkle_root: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Borrowed {
    GenesisHeader(Network),
    GenesisBlock(Network),
    /// One of the headers that were mined on signet's genesis block.
    Mined(u8),
}

/// The model's parameters for a network.
pub fn params(network: &Network) -> Params {
    Params::of(match network {
        Network::Mainnet => consensus::Network::Mainnet,
        Network::Testnet3 => consensus::Network::Testnet3,
        Network::Testnet4 => consensus::Network::Testnet4,
        Network::Signet => consensus::Network::Signet,
        Network::Regtest => consensus::Network::Regtest,
        Network::CustomSignet(challenge) => return Params::signet(challenge),
    })
}

/// Without a chain, any coin will do.
struct ImaginaryCoins(u32);

impl CoinSource for ImaginaryCoins {
    fn fresh(&mut self) -> Coin {
        self.0 += 1;
        Coin::imaginary(self.0, Amount::COIN)
    }

    fn reward_at(&self, _: u32) -> Option<Coin> {
        None
    }

    fn long_spent(&self) -> Option<Coin> {
        None
    }
}

impl BlockRecipe {
    fn of(block: BlockPlan) -> Self {
        Self {
            block,
            borrowed_header: None,
            solution: None,
            tamper: None,
            network: Network::Regtest,
            check_proof_of_work: true,
            check_merkle_root: true,
        }
    }

    fn any(dice: &mut Dice) -> Self {
        let mut recipe = match dice.below(12) {
            0..=2 => return Self::signed(dice),
            3 => Self::on_public_network(dice),
            4 | 5 => {
                let block = BlockPlan {
                    padding: dice.pick(&[0, 0, 2, 4, 5, 6, 9, 11, 23, 47]),
                    leading: 0,
                    ..generate::ordinary(dice)
                };
                Self { tamper: Some(generate::tamper(dice)), ..Self::of(block) }
            }
            _ => Self::of(generate::any(dice)),
        };
        recipe.block.version = dice.pick(&[4, 4, 1, 0, -1, 0x2000_0000, i32::MIN]);
        recipe.block.time = dice.pick(&[Clock::Usual, Clock::At(0), Clock::At(1 << 31), Clock::At(u32::MAX)]);
        recipe.check_proof_of_work &= !dice.one_in(8);
        recipe.check_merkle_root &= !dice.one_in(8);
        recipe
    }

    fn on_public_network(dice: &mut Dice) -> Self {
        let borrowed_header = match dice.below(4) {
            0 => None,
            1 => Some(Borrowed::GenesisHeader(dice.pick(&PUBLIC_NETWORKS))),
            2 => Some(Borrowed::GenesisBlock(dice.pick(&PUBLIC_NETWORKS))),
            _ => Some(Borrowed::Mined(dice.below(mined::ON_GENESIS.len()) as u8)),
        };
        let check_merkle_root = matches!(borrowed_header, None | Some(Borrowed::GenesisBlock(_)));
        Self {
            borrowed_header,
            check_merkle_root,
            network: dice.pick(&PUBLIC_NETWORKS),
            ..Self::of(generate::ordinary(dice))
        }
    }

    fn signed(dice: &mut Dice) -> Self {
        let mut block = generate::ordinary(dice);
        let outputs = dice.weighted(&[
            (8, vec![None]),
            (1, vec![None, None]),
            (1, vec![None, Some(Edit::Cut(37))]),
            (2, Vec::new()),
        ]);
        let mut solution = Solution::any(dice);
        if outputs.is_empty() {
            solution.challenge = Spend::open();
        }
        block.coinbase.commitment = Some(Commitment { outputs, leading: dice.one_in(2), ..Commitment::default() });
        Self {
            borrowed_header: Some(Borrowed::Mined(dice.pick(&[0, 0, 0, 0, 1, 2, 3, 4, 5, 5, 5]))),
            solution: Some(solution),
            tamper: dice.one_in(8).then(|| generate::tamper(dice)),
            check_merkle_root: dice.one_in(16),
            check_proof_of_work: !dice.one_in(16),
            ..Self::of(block)
        }
    }

    /// Its block, and the damage that is done to it, unless it belongs to a public network.
    pub(crate) fn plan(&self) -> Option<(&BlockPlan, Option<&Tamper>)> {
        self.borrowed_header.is_none().then_some((&self.block, self.tamper.as_ref()))
    }

    /// Each script that it holds, as a case of its own.
    pub fn spends(&self) -> Vec<ScriptRecipe> {
        self.solution.iter().map(|solution| ScriptRecipe::of(solution.challenge.clone()).under(Flags::SIGNET)).collect()
    }

    fn case(&self) -> Option<Case> {
        let time = 1_600_000_000;
        let subsidy = Amount::COIN;
        let context = BlockContext {
            parent: BlockHash([7; 32]),
            height: 500,
            parent_time: time,
            median_time: time,
            start_time: time,
            subsidy,
            serial: 1,
        };
        let mut block = self.block.build(&mut TxHistory::new(&mut ImaginaryCoins(0)), &context)?;
        let genesis = |network| params(network).genesis();
        block.header = match &self.borrowed_header {
            None => block.header,
            Some(Borrowed::GenesisHeader(network)) => *genesis(network).header(),
            Some(Borrowed::GenesisBlock(network)) => {
                block.txs = genesis(network).transactions().to_vec();
                *genesis(network).header()
            }
            Some(Borrowed::Mined(index)) => mined_on_genesis(*index)?,
        };
        let network = match &self.solution {
            Some(solution) => Network::CustomSignet(solution.sign(&mut block)?.into()),
            None => self.network.clone(),
        };
        let Self { check_proof_of_work, check_merkle_root, .. } = *self;
        let block = block.encode(self.tamper.as_ref())?.into();
        Some(Case::Block(BlockCase { block, network, check_proof_of_work, check_merkle_root }))
    }
}

fn mined_on_genesis(index: u8) -> Option<Header> {
    Some(mined::ON_GENESIS.get(usize::from(index))?.on(params(&Network::Signet).genesis_hash))
}

#[derive(Default)]
pub struct Blocks {
    decks: Decks,
}

impl Generator for Blocks {
    type Recipe = BlockRecipe;

    fn generate(&mut self, rng: &mut Rng) -> BlockRecipe {
        BlockRecipe::any(&mut self.decks.with(rng))
    }

    fn mutate(&mut self, recipe: &mut BlockRecipe, donor: &BlockRecipe, rng: &mut Rng) {
        let dice = &mut self.decks.with(rng);
        match (dice.below(8), &mut recipe.solution) {
            (0, _) => recipe.check_proof_of_work ^= true,
            (1, _) => recipe.check_merkle_root ^= true,
            (2, _) => recipe.tamper = Some(generate::tamper(dice)),
            (3..=5, Some(solution)) => mutate::spend(&mut solution.challenge, &Spend::open(), dice),
            _ => generate::mutate(&mut recipe.block, &donor.block, dice),
        }
    }

    fn shrink(&self, recipe: &BlockRecipe) -> Vec<BlockRecipe> {
        let mut simpler = Simpler::than(recipe);
        simpler.with(|recipe| recipe.tamper = None);
        simpler.within(recipe.block.simpler(), |recipe| &mut recipe.block);
        if let Some(solution) = &recipe.solution {
            let solutions = solution
                .challenge
                .simpler()
                .into_iter()
                .map(|challenge| Some(Solution { challenge, ..solution.clone() }));
            simpler.within(solutions.collect(), |recipe| &mut recipe.solution);
        }
        simpler.variants
    }

    fn build(&mut self, recipe: &BlockRecipe) -> Option<Case> {
        recipe.case()
    }

    /// A name ends in Core's answer.
    fn regressions(&mut self) -> Vec<Regression<Self::Recipe>> {
        let plain = BlockPlan::default;
        let tampered =
            |padding, tamper| BlockRecipe { tamper: Some(tamper), ..BlockRecipe::of(BlockPlan { padding, ..plain() }) };
        let paying = |outputs| BlockRecipe::of(BlockPlan::holding(vec![TxPlan::funding(outputs)]));
        let recipes = [
            (
                "a block with no transaction is refused",
                BlockRecipe::of(BlockPlan { disorder: Some(Disorder::RemoveAll), ..plain() }),
            ),
            ("a count of transactions in a long form is refused", tampered(0, Tamper::Count(Blob::of([0xfd, 1, 0])))),
            ("a block that repeats its last transaction is refused", tampered(2, Tamper::RepeatTail)),
            ("a block that repeats its last two transactions is refused", tampered(5, Tamper::RepeatTail)),
            (
                "outputs whose sum overflows are refused",
                paying(vec![OutputPlan::worth(i64::MAX), OutputPlan::worth(i64::MAX)]),
            ),
            ("an output of no value is accepted", paying(vec![OutputPlan::worth(0)])),
            (
                "an output script of over 10,000 bytes is accepted",
                paying(vec![OutputPlan::unspendable(Blob::filled(10_000))]),
            ),
            (
                "a block with an input twice is refused",
                BlockRecipe::of(BlockPlan::holding(vec![TxPlan::spending([Source::Fresh, Source::Twice(0)])])),
            ),
        ];
        let built =
            |(name, recipe): (_, BlockRecipe)| Some(Regression { name, case: recipe.case()?, recipe: Some(recipe) });
        recipes.into_iter().filter_map(built).collect()
    }
}
