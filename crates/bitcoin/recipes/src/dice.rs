//! Random choices that do not repeat themselves.
//!
//! Each place in a generator that makes a choice has a shuffled deck of its own, and sees every option once before
//! any comes again. A rare scenario is thus reached after a bounded number of cases, not just a likely one.

use std::collections::HashMap;
use std::panic::Location;

use fastrand::Rng;

/// Above this many options a choice is simply random.
const LARGEST_DECK: usize = 4096;

#[derive(Default)]
pub(crate) struct Decks(HashMap<(u32, u32, usize), Vec<u16>>);

impl Decks {
    pub fn with<'a>(&'a mut self, rng: &'a mut Rng) -> Dice<'a> {
        Dice { rng, decks: self }
    }
}

pub(crate) struct Dice<'a> {
    pub rng: &'a mut Rng,
    decks: &'a mut Decks,
}

impl Dice<'_> {
    /// A number in `0..options`, or 0 if there is none.
    #[track_caller]
    pub fn below(&mut self, options: usize) -> usize {
        if options > LARGEST_DECK {
            return self.rng.usize(..options);
        }
        let place = Location::caller();
        let deck = self.decks.0.entry((place.line(), place.column(), options)).or_default();
        if deck.is_empty() {
            deck.extend(0..options as u16);
            self.rng.shuffle(deck);
        }
        deck.pop().map_or(0, usize::from)
    }

    /// A number from `least` to `most`, both included.
    #[track_caller]
    pub fn between(&mut self, least: usize, most: usize) -> usize {
        least + self.below(most - least + 1)
    }

    #[track_caller]
    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    #[track_caller]
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// Picks one of each, and every pairing once before any comes again.
    #[track_caller]
    pub fn pair<A: Clone, B: Clone>(&mut self, left: &[A], right: &[B]) -> (A, B) {
        let card = self.below(left.len() * right.len());
        (left[card / right.len()].clone(), right[card % right.len()].clone())
    }

    /// Picks each option as often as its weight says.
    #[track_caller]
    pub fn weighted<T: Clone>(&mut self, options: &[(usize, T)]) -> T {
        let card = self.below(options.iter().map(|(weight, _)| weight).sum());
        let mut cards = options.iter().flat_map(|(weight, option)| std::iter::repeat_n(option, *weight));
        cards.nth(card).expect("the card is below the sum of the weights").clone()
    }

    #[track_caller]
    pub fn byte(&mut self) -> u8 {
        self.below(256) as u8
    }

    pub fn bytes(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.rng.fill(&mut bytes);
        bytes
    }

    /// Some element, to change it.
    pub fn element<'a, T>(&mut self, items: &'a mut [T]) -> Option<&'a mut T> {
        let index = self.rng.usize(..items.len().max(1));
        items.get_mut(index)
    }

    /// Puts `item` anywhere among `items`, and says where.
    #[track_caller]
    pub fn insert<T>(&mut self, items: &mut Vec<T>, item: T) -> usize {
        let index = self.below(items.len() + 1);
        items.insert(index, item);
        index
    }

    pub fn remove<T>(&mut self, items: &mut Vec<T>) {
        if !items.is_empty() {
            items.remove(self.rng.usize(..items.len()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_comes_once_before_any_comes_twice() {
        let (mut decks, mut rng) = (Decks::default(), Rng::with_seed(1));
        let mut dice = decks.with(&mut rng);
        let mut dealt: Vec<u8> = (0..256).map(|_| dice.byte()).collect();
        dealt.sort_unstable();
        assert!(dealt.into_iter().eq(0..=255));
    }
}
