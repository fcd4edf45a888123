//! The wire format of a transaction (BIP 144).

use smallvec::SmallVec;

use crate::rules::{Field, Rule, Rules, Verdict};
use crate::wire::Reader;

const LEAST_INPUT_SIZE: usize = 41;
const LEAST_OUTPUT_SIZE: usize = 9;

/// Where the parts of a transaction lie in its buffer.
#[derive(Clone, Default)]
pub(super) struct Layout {
    pub start: u32,
    /// Where the outputs end, and the witnesses or the lock time begin.
    pub lists_end: u32,
    pub end: u32,
    pub input_count: u32,
    pub output_count: u32,
    /// The start of each input, of each output, and with the witness flag of each witness and of the lock time.
    starts: SmallVec<[u32; 10]>,
}

impl Layout {
    #[inline]
    pub fn read(reader: &mut Reader<'_>, rules: &mut impl Rules) -> Verdict<Self> {
        let mut layout = Self { start: reader.position(), ..Self::default() };
        reader.take(4, rules)?;
        layout.read_inputs(reader, rules)?;
        // An empty input list is the marker of the extended format. A flag of 0 doubles as an empty output list.
        let mut flag = 0;
        if layout.input_count == 0 {
            [flag] = reader.array(rules)?;
            rules.holds(Rule::WireFlagKnown, flag <= 1)?;
        }
        if flag != 0 {
            layout.read_inputs(reader, rules)?;
        }
        if flag != 0 || layout.input_count != 0 {
            layout.read_outputs(reader, rules)?;
        }
        layout.lists_end = reader.position();
        if flag & 1 != 0 {
            layout.read_witnesses(reader, rules)?;
        }
        reader.take(4, rules)?;
        layout.end = reader.position();
        rules.holds(Rule::WireComplete, true)?;
        Ok(layout)
    }

    #[inline(always)]
    fn read_inputs(&mut self, reader: &mut Reader<'_>, rules: &mut impl Rules) -> Verdict {
        let count = reader.size(rules)?;
        self.starts.reserve(reader.room_for(count, LEAST_INPUT_SIZE));
        for _ in 0..count {
            self.starts.push(reader.position());
            reader.take(36, rules)?;
            let script = reader.sized(rules)?;
            rules.parsed(Field::InputScript, script.len())?;
            reader.take(4, rules)?;
        }
        self.input_count = count as u32;
        Ok(())
    }

    #[inline(always)]
    fn read_outputs(&mut self, reader: &mut Reader<'_>, rules: &mut impl Rules) -> Verdict {
        let count = reader.size(rules)?;
        self.starts.reserve(reader.room_for(count, LEAST_OUTPUT_SIZE));
        for _ in 0..count {
            self.starts.push(reader.position());
            reader.take(8, rules)?;
            let script = reader.sized(rules)?;
            rules.parsed(Field::OutputScript, script.len())?;
        }
        self.output_count = count as u32;
        Ok(())
    }

    #[inline(always)]
    fn read_witnesses(&mut self, reader: &mut Reader<'_>, rules: &mut impl Rules) -> Verdict {
        let mut any_item = false;
        self.starts.reserve(self.input_count as usize + 1);
        for _ in 0..self.input_count {
            self.starts.push(reader.position());
            let count = reader.size(rules)?;
            for _ in 0..count {
                let item = reader.sized(rules)?;
                rules.parsed(Field::WitnessItem, item.len())?;
            }
            rules.parsed(Field::WitnessItemCount, count)?;
            any_item |= count > 0;
        }
        self.starts.push(reader.position());
        rules.holds(Rule::WireWitnessPresent, any_item)
    }

    /// The layout of the same transaction in a buffer that starts with it.
    pub fn at_start(&self) -> Self {
        let moved = |position: &u32| position - self.start;
        let starts = self.starts.iter().map(moved).collect();
        Self { start: 0, lists_end: moved(&self.lists_end), end: moved(&self.end), starts, ..*self }
    }

    #[inline(always)]
    pub fn inputs(&self) -> &[u32] {
        &self.starts[..self.input_count as usize]
    }

    #[inline(always)]
    pub fn outputs(&self) -> &[u32] {
        &self.starts[self.input_count as usize..][..self.output_count as usize]
    }

    #[inline(always)]
    pub fn has_witness(&self) -> bool {
        self.starts.len() > (self.input_count + self.output_count) as usize
    }

    /// The start and end of an input's witness.
    #[inline(always)]
    pub fn witness(&self, index: usize) -> Option<(u32, u32)> {
        let at = (self.input_count + self.output_count) as usize + index;
        Some((*self.starts.get(at)?, *self.starts.get(at + 1)?))
    }
}
