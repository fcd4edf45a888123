//! The chain target: episodes on a regtest chain that lives across cases, and between two such lives, real history.

mod data;
pub mod delivery;
mod episode;
mod follower;
mod generate;
mod history;
mod live;
mod recipe;
mod regressions;
mod reused;

use std::path::Path;

use fastrand::Rng;
use fathomline_cases::{Case, ChainCase, Network};

use self::data::ChainData;
pub use self::data::ChainDataError;
use self::episode::Episode;
pub use self::follower::ChainSupport;
use self::history::History;
use self::live::LiveChain;
pub use self::recipe::ChainRecipe;
pub use self::reused::ReusedChain;
use crate::dice::Decks;
use crate::generator::{Generator, Regression};

/// How high the chain grows in successive lives. A new chain costs as much as 50 episodes, and a block costs Core more,
/// the more blocks it knows.
const LIFE_HEIGHTS: [u32; 4] = [600, 302, 450, 302];
const HALVING_INTERVAL: u32 = 150;
/// Some lives only hurry through halvings: past the tenth, which is the first to round the subsidy, or past the 64th,
/// where a shift overflows. That one takes many seconds.
const ELEVENTH_HALVING: u32 = 11 * HALVING_INTERVAL;
const LAST_HALVING: u32 = 64 * HALVING_INTERVAL;
/// The first height, and the last ones before a coinbase writes its height differently.
const ENCODING_BOUNDARIES: [u32; 4] = [1, 16, 127, 255];
/// A boundary this near is visited before an episode can leap over it.
const BOUNDARY_RANGE: u32 = 12;

pub struct Chains {
    pub support: ChainSupport,
    decks: Decks,
    data: ChainData,
    live: Option<LiveChain>,
    /// How many regtest chains have lived out their time, and how many histories were played between them.
    lives: usize,
    histories: usize,
    /// How many chains were lost since one lived out its time. Those that follow keep away, in turn, from the limits of
    /// plain blocks and from the boundaries, so that a kernel which fails there is tried beyond them too.
    losses: usize,
}

impl Chains {
    pub fn new(chain_data: Option<&Path>) -> Result<Self, ChainDataError> {
        let data = chain_data.map(ChainData::read).transpose()?.unwrap_or_default();
        Ok(Self {
            support: ChainSupport::default(),
            decks: Decks::default(),
            data,
            live: None,
            lives: 0,
            histories: 0,
            losses: 0,
        })
    }

    /// How many of a network's headers the data holds.
    pub fn real_headers(&self, network: &Network) -> usize {
        self.data.of(network).map_or(0, |real| real.headers.len())
    }

    /// What no chain case can reach with this data, a sentence each.
    pub fn untested(&self) -> Vec<String> {
        let networks = [
            (Network::Mainnet, "mainnet"),
            (Network::Testnet3, "testnet3"),
            (Network::Testnet4, "testnet4"),
            (Network::Signet, "signet"),
        ];
        let (mut untested, mut absent) = (Vec::new(), Vec::new());
        for (network, name) in networks {
            match self.real_headers(&network) {
                0 => absent.push(name),
                count => untested.push(format!("the rules of {name} above height {}, where the data ends", count - 1)),
            }
        }
        if !absent.is_empty() {
            untested.push(format!(
                "the header rules on the real chains that --chain-data did not give: {}",
                absent.join(", ")
            ));
        }
        untested.push(
            "new headers on mainnet or a testnet, which take billions of hashes each: so the refusals of testnet's \
             minimum-difficulty rule and of BIP 94, and the upper clamp of a retarget"
                .to_owned(),
        );
        untested
    }

    /// The recipe on a chain of its own. The live chain stays as it is.
    pub fn build_alone(&self, recipe: &ChainRecipe) -> Option<ChainCase> {
        match recipe {
            ChainRecipe::Episode(_) => {
                ReusedChain::new(self.support).play(recipe).filter(|case| !case.steps.is_empty())
            }
            ChainRecipe::History(history) => history.case(&self.data),
        }
    }

    /// The height of the live chain.
    pub fn height(&self) -> u32 {
        self.live.as_ref().map_or(0, LiveChain::height)
    }

    /// The height to which this life hurries, if it does.
    fn halving_goal(&self) -> Option<u32> {
        match self.lives % 128 {
            127 => Some(LAST_HALVING),
            life => (life % 16 == 3).then_some(ELEVENTH_HALVING),
        }
    }

    fn set_slack(&self, recipe: &mut ChainRecipe) {
        if let ChainRecipe::Episode(episode) = recipe {
            episode.has_slack = self.losses & 1 == 1;
        }
    }

    /// What must come next, whatever recipe the campaign had in mind.
    fn due(&mut self, rng: &mut Rng) -> Option<ChainRecipe> {
        let (tests_halvings, next) = (self.halving_goal().is_some(), self.height() + 1);
        let dice = &mut self.decks.with(rng);
        if self.live.is_none() && self.histories < self.lives && !self.support.blocks_only {
            return Some(ChainRecipe::History(History::nth(dice, &self.data, self.histories)));
        }
        if tests_halvings {
            return Some(ChainRecipe::Episode(generate::halving((next + 1).next_multiple_of(HALVING_INTERVAL))));
        }
        let before_halving = (next + 1).next_multiple_of(HALVING_INTERVAL) - 1;
        let boundary = ENCODING_BOUNDARIES.into_iter().filter(|height| *height >= next).fold(before_halving, u32::min);
        (boundary - next <= BOUNDARY_RANGE && self.losses & 2 == 0)
            .then(|| ChainRecipe::Episode(generate::boundary(dice, boundary)))
    }

    fn play(&mut self, episode: &Episode) -> Option<ChainCase> {
        let start = self.live.is_none().then_some(Network::Regtest);
        let mut live = self.live.take().unwrap_or_else(|| LiveChain::new(self.support));
        let mut steps = live.play(episode);
        let life = self.halving_goal().unwrap_or(LIFE_HEIGHTS[self.lives % LIFE_HEIGHTS.len()]);
        if live.is_older_than(life) {
            // Its many blocks would slow every later one, so it comes last.
            if self.lives.is_multiple_of(3) && self.halving_goal().is_none() {
                steps.extend(live.play(&Episode { has_slack: episode.has_slack, ..generate::deep_reorg() }));
            }
            (self.lives, self.losses) = (self.lives + 1, 0);
        } else if start.is_none() || !steps.is_empty() {
            self.live = Some(live);
        }
        (!steps.is_empty()).then_some(ChainCase { start, steps })
    }
}

impl Generator for Chains {
    type Recipe = ChainRecipe;

    fn generate(&mut self, rng: &mut Rng) -> ChainRecipe {
        let due = self.due(rng);
        let mut recipe = due.unwrap_or_else(|| ChainRecipe::Episode(generate::episode(&mut self.decks.with(rng))));
        self.set_slack(&mut recipe);
        recipe
    }

    fn mutate(&mut self, recipe: &mut ChainRecipe, donor: &ChainRecipe, rng: &mut Rng) {
        match (self.due(rng), &mut *recipe, donor) {
            (Some(due), ..) => *recipe = due,
            (None, ChainRecipe::Episode(episode), ChainRecipe::Episode(donor)) => {
                generate::mutate(episode, donor, &mut self.decks.with(rng));
            }
            // A history out of turn would cost the live chain.
            _ => *recipe = self.generate(rng),
        }
        self.set_slack(recipe);
    }

    fn shrink(&self, recipe: &ChainRecipe) -> Vec<ChainRecipe> {
        match recipe {
            ChainRecipe::Episode(episode) => episode.simpler().into_iter().map(ChainRecipe::Episode).collect(),
            ChainRecipe::History(history) => history.simpler().into_iter().map(ChainRecipe::History).collect(),
        }
    }

    fn build(&mut self, recipe: &ChainRecipe) -> Option<Case> {
        match recipe {
            ChainRecipe::Episode(episode) => self.play(episode),
            ChainRecipe::History(_) if self.support.blocks_only => None,
            ChainRecipe::History(history) => {
                self.live = None;
                self.histories = self.lives.min(self.histories + 1);
                history.case(&self.data)
            }
        }
        .map(Case::Chain)
    }

    fn restart(&mut self) {
        if self.live.take().is_some() {
            self.lives += usize::from(self.halving_goal().is_some());
            self.losses += 1;
        }
    }

    fn regressions(&mut self) -> Vec<Regression<Self::Recipe>> {
        let fixed = |(name, case)| Regression { name, case: Case::Chain(case), recipe: None };
        regressions::all(&self.data, self.support).into_iter().map(fixed).collect()
    }
}
