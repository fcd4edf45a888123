//! Cuts a message into the blocks that FIPS 180-4 hashes.

pub type Block = [u8; 64];

pub struct Padded<'a, const N: usize> {
    /// What is left of each piece.
    pieces: [&'a [u8]; N],
    current: usize,
    bits: u64,
    has_end_mark: bool,
    /// Holds a block that does not lie within one piece.
    spare: Block,
}

impl<'a, const N: usize> Padded<'a, N> {
    #[inline(always)]
    pub fn new(pieces: [&'a [u8]; N]) -> Self {
        let bits = 8 * pieces.iter().map(|piece| piece.len() as u64).sum::<u64>();
        Self { pieces, current: 0, bits, has_end_mark: false, spare: [0; 64] }
    }

    /// The next block, and whether it is the last.
    #[inline(always)]
    pub fn next(&mut self) -> (&Block, bool) {
        if let Some((block, rest)) = self.pieces[self.current].split_first_chunk() {
            self.pieces[self.current] = rest;
            return (block, false);
        }
        self.spare = [0; 64];
        let mut filled = 0;
        for (index, piece) in self.pieces.iter_mut().enumerate().filter(|(_, piece)| !piece.is_empty()) {
            let (taken, rest) = piece.split_at(piece.len().min(64 - filled));
            self.spare[filled..filled + taken.len()].copy_from_slice(taken);
            (*piece, self.current, filled) = (rest, index, filled + taken.len());
            if filled == 64 {
                return (&self.spare, false);
            }
        }
        if !std::mem::replace(&mut self.has_end_mark, true) {
            self.spare[filled] = 0x80;
        }
        let has_room_for_length = filled < 56;
        if has_room_for_length {
            self.spare[56..].copy_from_slice(&self.bits.to_be_bytes());
        }
        (&self.spare, has_room_for_length)
    }
}
