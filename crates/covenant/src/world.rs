//! The situations that honest use leads to, from which attacks start.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::Arc;

use crate::baseline::{Baseline, Case};
use crate::chain::{self, Origin, Plan, STRANGER, judge};
use crate::context::Context;
use crate::contract::decode_number;
use crate::deployment::{Deployment, FIRST_FOREIGN_PROGRAM, KAS};
use crate::setup::stand_ins_are_asked_for;
use crate::solve::{Effort, Flow, Knowledge};
use crate::walk::{Flows, GENESIS, Payee, Position, Realised, Start, Voucher, Walk};

/// The longest honest sequence that is searched in breadth.
pub const LONGEST_STORY: usize = 5;
/// How often one call is repeated to bring an entrypoint within reach.
pub const MOST_REPEATS: usize = 64;
/// Marks the keys that honest calls bring in.
pub const SALT: &str = "world";
const MOST_WORLDS: usize = 24;
const ROUTES_EACH: usize = 4;
const STEPS_EACH: u32 = 3_000;
const STEPS: u32 = 150_000;

#[derive(Clone)]
pub struct World {
    pub deployment: Arc<Deployment>,
    pub plan: Plan,
    /// What the contract's parties know.
    pub secrets: Arc<Knowledge>,
    /// What transactions have shown to everyone.
    pub public: Arc<Knowledge>,
    pub vouchers: Vec<Voucher>,
    /// The latest honest call.
    pub news: Option<News>,
    /// Its last call took an arm that no shorter history takes.
    pub novel: bool,
    /// It follows from a genesis state.
    pub reachable: bool,
    /// The entrypoint for which its first coins were made up, if they were.
    pub made_for: Option<usize>,
}

/// An honest call, as an observer sees it.
#[derive(Clone)]
pub struct News {
    pub entry: usize,
    /// It is not mined yet, and so is not part of the plan.
    pub pending: Option<chain::Step>,
    pub spent: Origin,
    /// What went where its maker chose, and to which locks.
    pub paid: i128,
    pub payees: Vec<chain::Lock>,
    /// The signed messages in it that name its payee or its amount, by their place among the vouchers.
    pub cheques: Vec<usize>,
}

/// What the search of honest sequences found.
#[derive(Default)]
pub struct Worlds {
    pub all: Vec<World>,
    /// Each entrypoint that an honest sequence from genesis calls.
    pub reached: BTreeSet<usize>,
    /// The entrypoints whose call left an instance from which no call was found.
    pub dead_ends: BTreeSet<usize>,
    /// Whoever signs for an instance.
    pub roles: BTreeSet<Arc<str>>,
}

impl World {
    fn of_coins(deployment: &Arc<Deployment>, coins: Vec<chain::Coin>) -> Self {
        let mut public = Knowledge::default();
        let is_template = |digest| deployment.programs.iter().any(|program| program.template_hash() == digest);
        deployment
            .knowledge
            .openings()
            .iter()
            .filter(|opening| is_template(opening.digest))
            .for_each(|opening| public.learn(opening.clone()));
        Self {
            deployment: deployment.clone(),
            plan: Plan { coins, steps: Vec::new() },
            secrets: deployment.knowledge.clone(),
            public: Arc::new(public),
            vouchers: Vec::new(),
            news: None,
            novel: true,
            reachable: true,
            made_for: None,
        }
    }

    fn genesis(deployment: &Arc<Deployment>) -> Self {
        let lock = chain::Lock::Program { program: 0, state: deployment.subject().genesis() };
        let (value, covenant_id) = (deployment.balance as u64, deployment.covenant_id.to_vec());
        Self::of_coins(
            deployment,
            vec![chain::Coin { value, lock, covenant_id, daa_score: GENESIS, own: false, beside: None }],
        )
    }

    /// The instances that a baseline spends.
    fn before(call: &Case) -> Self {
        let mut coins = call.plan.coins.clone();
        coins.retain(|coin| !coin.own && coin.lock.state().is_some());
        coins.iter_mut().for_each(|coin| coin.daa_score = coin.daa_score.min(GENESIS));
        let reachable = call.setup.start <= Start::Funded;
        let mut world = Self { reachable, made_for: Some(call.setup.entry), ..Self::of_coins(&call.deployment, coins) };
        Arc::make_mut(&mut world.secrets).absorb(&call.learnt);
        world
    }

    /// Where all parties together stand in it.
    pub fn position(&self) -> Position<'_> {
        let mut walk = Walk::new(&self.deployment, &self.plan, &self.secrets, None);
        walk.salt = SALT;
        // Nobody honest hands a coin to an owner that anyone can pass for.
        let deployment = &self.deployment;
        walk.store.taboo = [&deployment.covenant_id, &deployment.no_id]
            .into_iter()
            .chain(deployment.programs[..FIRST_FOREIGN_PROGRAM].iter().map(|program| &program.code))
            .cloned()
            .collect();
        Position::new(walk)
    }

    pub fn is_pending(&self) -> bool {
        self.news.as_ref().is_some_and(|news| news.pending.is_some())
    }

    /// The same history under a changed contract.
    pub fn transplant(&self, to: &Arc<Deployment>) -> Option<Self> {
        let mut moved =
            Self { plan: self.plan.transplant(&self.deployment, to).ok()?, deployment: to.clone(), ..self.clone() };
        let templates = Self::of_coins(to, Vec::new()).public;
        [&mut moved.secrets, &mut moved.public].into_iter().for_each(|known| Arc::make_mut(known).absorb(&templates));
        Some(moved)
    }

    /// The world after a concluded walk from this one, and the world in which its last call is still pending.
    fn after(&self, walk: &Walk<'_>, realised: Realised, messages_before: usize) -> (Self, Option<Self>) {
        let (frame, step) = (walk.frame(), realised.plan.last());
        let mut world = Self { plan: realised.plan.clone(), ..self.clone() };
        Arc::make_mut(&mut world.secrets).absorb(&realised.learnt);
        let shown = |digest| realised.revealed.iter().flatten().any(|revealed| *revealed == digest);
        for opening in world.secrets.openings().iter().filter(|opening| shown(opening.digest)) {
            Arc::make_mut(&mut world.public).learn(opening.clone());
        }
        let chosen = frame.outputs.iter().zip(&step.outputs).filter(|(made, _)| made.payee == Payee::Spender);
        let payees: Vec<chain::Lock> = chosen.map(|(_, output)| output.lock.clone()).collect();
        let paid = walk.store.ints.value(&Flows::of(walk.frames.last()).pocketed);
        let names_payment = |digest: &[u8; 32]| {
            let text = realised
                .learnt
                .openings()
                .iter()
                .find(|opening| opening.digest == *digest)
                .map(|opening| &opening.data[..]);
            let is_payee = |key: &[u8]| {
                payees.iter().any(|lock| matches!(lock, chain::Lock::Script(script) if script.get(3..35) == Some(key)))
            };
            let is_amount = |bytes: &[u8]| (i128::from(decode_number(bytes)) - paid).abs() < i128::from(KAS / 4);
            text.is_some_and(|text| text.windows(32).any(is_payee) || text.windows(8).any(is_amount))
        };
        let new = messages_before..realised.messages.len();
        let cheques = new
            .clone()
            .filter(|&at| names_payment(&realised.messages[at].1))
            .map(|at| at + self.vouchers.len())
            .collect();
        world.vouchers.extend(realised.messages.into_iter().map(|(key, digest)| Voucher { key, digest }));
        let news =
            News { entry: frame.entry(), pending: None, spent: step.inputs[frame.focus].origin, paid, payees, cheques };
        let script = realised
            .plan
            .state(news.spent)
            .map(|state| self.deployment.subject().with_state(state))
            .unwrap_or_default();
        let is_committed = |digest: &[u8; 32]| script.windows(8).any(|part| digest.starts_with(part));
        let tells = !new.is_empty() || realised.revealed.last().into_iter().flatten().any(is_committed);
        let pending = tells.then(|| {
            let mut waiting = world.clone();
            waiting.news = Some(News { pending: waiting.plan.steps.pop(), ..news.clone() });
            waiting
        });
        (Self { news: Some(news), ..world }, pending)
    }
}

/// One honest call, made and judged.
struct Told<'a> {
    position: Position<'a>,
    messages: usize,
    world: World,
    pending: Option<World>,
}

/// An entrypoint, with how many instances a call of it spends and makes.
type Shape = [usize; 3];

struct Teller {
    worlds: Worlds,
    arms: HashSet<(Shape, Option<(usize, bool)>)>,
    /// Each shape with the entrypoint that made its coin, and that coin's place among the outputs.
    lineages: HashSet<(Shape, Option<(usize, usize)>)>,
    effort: Effort,
}

/// The distinct honest calls of `entry` from `position`, which began in `root`.
fn calls<'a>(
    root: &World,
    position: &Position<'a>,
    messages: usize,
    entry: usize,
    most: usize,
    effort: &Effort,
) -> Vec<Told<'a>> {
    let mut told: Vec<Told<'a>> = Vec::new();
    for coin in position.live.iter().rev().take(3) {
        let known = told.len();
        for company in position.companies(coin, entry) {
            // A stranger among the inputs is brought in only where the call needs one.
            if told.len() > known && !company.is_plain() && !company.has_kin() {
                continue;
            }
            let mut refuted = 0;

            let _ = effort.share(STEPS_EACH, |effort| {
                position.call(coin, entry, &company, effort, &mut |next| {
                    if !stand_ins_are_asked_for(&next.walk)
                        || told[known..].iter().any(|old| old.position.walk.frame().is_like(next.walk.frame()))
                    {
                        return Flow::Continue(());
                    }
                    let made = next.walk.clone().first(effort, &Walk::conclude).and_then(|walk| {
                        let realised = walk.realise()?;
                        let rulings = judge(&root.deployment, &realised.plan, root.plan.steps.len())?;
                        rulings
                            .last()?
                            .accepted()
                            .then(|| (realised.messages.len(), root.after(&walk, realised, messages)))
                    });
                    refuted += usize::from(made.is_none());
                    told.extend(made.map(|(messages, (world, pending))| Told {
                        position: next,
                        messages,
                        world,
                        pending,
                    }));
                    if told.len() - known >= most || refuted > 3 { Flow::Break(()) } else { Flow::Continue(()) }
                })
            });
            if told.len() - known >= most {
                break;
            }
        }
    }
    told
}

impl Teller {
    /// Searches in breadth, and keeps a world if its last call is new in an arm that it takes or in the coin that it spends.
    fn spread(&mut self, root: &World, longest: usize) {
        let mut open = VecDeque::from([(root.position(), 0, None)]);
        let mut seen = HashSet::from([(states(&root.plan), root.vouchers.len())]);
        self.worlds.all.push(root.clone());
        while let Some((position, messages, last)) = open.pop_front() {
            let first = position.walk.frames.is_empty();
            let entries = (0..root.deployment.subject().entries.len())
                .filter(|&entry| !first || root.made_for.is_none_or(|only| only == entry));
            let told: Vec<Told<'_>> =
                entries.flat_map(|entry| calls(root, &position, messages, entry, ROUTES_EACH, &self.effort)).collect();
            if told.is_empty() && root.reachable && !self.effort.spent() {
                self.worlds.dead_ends.extend(last);
            }
            for Told { position, messages, world, pending } in told {
                let (frame, depth) = (position.walk.frame(), position.walk.frames.len());
                let entry = frame.entry();
                let parent = match frame.inputs[frame.focus].coin.origin {
                    Origin::Output { step, index } => Some((
                        position
                            .walk
                            .frames
                            .get(step.wrapping_sub(root.plan.steps.len()))
                            .map_or(0, |frame| frame.entry()),
                        index,
                    )),
                    Origin::Coin(_) => None,
                };
                let shape = [entry, frame.instances(), frame.successors().count()];
                let arms = frame.branches.iter().copied().map(Some).chain([None]);
                let novel = arms.filter(|&arm| self.arms.insert((shape, arm))).count() > 0;
                let kept = self.lineages.insert((shape, parent)) || novel;
                self.note(&world);
                self.worlds.all.extend(pending.filter(|_| novel));
                let room = self.worlds.all.len() < MOST_WORLDS * if novel { 2 } else { 1 };
                let new_state =
                    seen.insert((states(&world.plan), world.vouchers.len().min(1))) && !position.live.is_empty();
                if room && (new_state && kept || novel && frame.vouched) {
                    self.worlds.all.push(World { novel, ..world });
                }
                if room && new_state && depth < longest && (kept || open.is_empty()) {
                    open.push_back((position, messages, Some(entry)));
                }
            }
        }
    }

    fn note(&mut self, world: &World) {
        for input in world.plan.last().inputs.iter().filter(|input| world.plan.state(input.origin).is_some()) {
            self.worlds.reached.extend(world.reachable.then_some(input.entry));
            let signers = input.arguments.iter().flat_map(|argument| &argument.signatures);
            self.worlds
                .roles
                .extend(signers.filter(|signing| signing.role != STRANGER).map(|signing| signing.role[..].into()));
        }
    }

    /// A world in which `wanted` can be called, after one honest call has been made over and over.
    fn repeat_until(&self, wanted: usize, from: &World, entry: usize) -> Option<World> {
        let mut world = from.clone();
        for _ in 0..MOST_REPEATS {
            let next = calls(&world, &world.position(), 0, entry, 1, &self.effort).pop()?.world;
            if states(&next.plan) == states(&world.plan) {
                return None;
            }
            if !calls(&next, &next.position(), 0, wanted, 1, &self.effort).is_empty() {
                return Some(next);
            }
            world = next;
        }
        None
    }
}

fn states(plan: &Plan) -> Vec<Vec<Vec<u8>>> {
    plan.live().into_iter().filter_map(|origin| plan.state(origin).map(<[_]>::to_vec)).collect()
}

impl Worlds {
    pub fn explore(context: &Context<'_>, baselines: &[Baseline]) -> Self {
        let genesis = World::genesis(&context.deployment);
        let mut teller = Teller {
            worlds: Self::default(),
            arms: HashSet::new(),
            lineages: HashSet::new(),
            effort: context.effort(STEPS),
        };
        teller.spread(&genesis, LONGEST_STORY);
        for call in baselines.iter().filter_map(|baseline| baseline.call.as_ref()) {
            if teller.worlds.reached.contains(&call.setup.entry) {
                continue;
            }
            teller.effort = context.effort(STEPS / 5);
            let mut repeatable = teller.worlds.reached.iter().filter(|_| call.setup.start > Start::Funded);
            let root = repeatable.find_map(|&entry| teller.repeat_until(call.setup.entry, &genesis, entry));
            teller.effort = context.effort(STEPS / 5);
            teller.spread(&root.unwrap_or_else(|| World::before(call)), 2);
        }
        teller.worlds.all.sort_by_key(|world| (!world.reachable, world.plan.steps.len()));
        teller.worlds
    }
}
