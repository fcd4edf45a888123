//! The soft forks that a script runs under.

use std::ops::BitOr;

/// A set of soft forks, with the bits that Core's kernel interface gives them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub u32);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const P2SH: Self = Self(1);
    pub const DERSIG: Self = Self(1 << 2);
    pub const NULLDUMMY: Self = Self(1 << 4);
    pub const CHECKLOCKTIMEVERIFY: Self = Self(1 << 9);
    pub const CHECKSEQUENCEVERIFY: Self = Self(1 << 10);
    pub const WITNESS: Self = Self(1 << 11);
    pub const TAPROOT: Self = Self(1 << 17);
    pub const ALL: Self = Self(0x2_0e15);
    /// A soft fork that no script depends on, so that Core's interface has no bit for it. It is not among `ALL`.
    pub const BIP34: Self = Self(1 << 31);
    /// Those that a signet block's solution is checked under.
    pub const SIGNET: Self = Self(Self::P2SH.0 | Self::WITNESS.0 | Self::DERSIG.0 | Self::NULLDUMMY.0);

    pub const NAMED: [(&str, Self); 7] = [
        ("P2SH", Self::P2SH),
        ("DERSIG", Self::DERSIG),
        ("NULLDUMMY", Self::NULLDUMMY),
        ("CHECKLOCKTIMEVERIFY", Self::CHECKLOCKTIMEVERIFY),
        ("CHECKSEQUENCEVERIFY", Self::CHECKSEQUENCEVERIFY),
        ("WITNESS", Self::WITNESS),
        ("TAPROOT", Self::TAPROOT),
    ];

    #[inline]
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// These without `absent`, and without the soft forks that build on those.
    pub fn without(self, absent: Self) -> Self {
        let mut left = self.0 & !absent.0;
        for (base, built_on_it) in [(Self::P2SH, Self::WITNESS), (Self::WITNESS, Self::TAPROOT)] {
            if left & base.0 == 0 {
                left &= !built_on_it.0;
            }
        }
        Self(left)
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMED.into_iter().filter(move |(_, flag)| self.contains(*flag)).map(|(name, _)| name)
    }

    /// Segregated witness builds on P2SH, and means nothing without it.
    pub fn is_coherent(self) -> bool {
        self.contains(Self::P2SH) || !self.contains(Self::WITNESS)
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
