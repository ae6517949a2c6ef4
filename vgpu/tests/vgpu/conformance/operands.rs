//! The types of operands, and values that lean on their edges.

use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    Pred,
    B(u32),
    U(u32),
    S(u32),
    /// A `u32` that counts bits.
    Amount,
    F16,
    Bf16,
    F16x2,
    Bf16x2,
    F32,
    F64,
}

impl std::fmt::Display for Ty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase().replace(['(', ')'], ""))
    }
}

impl Ty {
    pub fn bits(self) -> u32 {
        match self {
            Self::Pred => 1,
            Self::B(bits) | Self::U(bits) | Self::S(bits) => bits,
            Self::F16 | Self::Bf16 => 16,
            Self::Amount | Self::F16x2 | Self::Bf16x2 | Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn register(self) -> String {
        if self == Self::Pred {
            "pred".into()
        } else {
            format!("b{}", self.bits().max(16))
        }
    }

    /// The type of each half of a pair; else itself.
    pub fn half(self) -> Self {
        match self {
            Self::F16x2 => Self::F16,
            Self::Bf16x2 => Self::Bf16,
            other => other,
        }
    }

    pub fn integer(self, bits: u64) -> i128 {
        let unsigned = i128::from(bits & self.mask());
        let negative = matches!(self, Self::S(_)) && unsigned >> (self.bits() - 1) == 1;
        if negative {
            unsigned - (1 << self.bits())
        } else {
            unsigned
        }
    }

    pub fn clamp(self, value: i128) -> u64 {
        let low = if matches!(self, Self::S(_)) {
            -(1 << (self.bits() - 1))
        } else {
            0
        };
        value.clamp(low, low + i128::from(self.mask())) as u64
    }

    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::Bf16 => bf16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
            _ => self.integer(bits) as f64,
        }
    }

    /// The bits of a number that this type holds exactly.
    pub fn of_value(self, value: f64) -> u64 {
        match self {
            Self::F16 => f16::from_f32(value as f32).to_bits().into(),
            Self::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits(),
            _ => value as i64 as u64 & self.mask(),
        }
    }

    pub fn fraction_bits(self) -> Option<u32> {
        [
            (Self::F16, 10),
            (Self::Bf16, 7),
            (Self::F32, 23),
            (Self::F64, 52),
        ]
        .into_iter()
        .find(|&(ty, _)| ty == self)
        .map(|(_, bits)| bits)
    }

    fn edges(self) -> Vec<u64> {
        let top = 1 << (self.bits() - 1);
        match self.half().fraction_bits() {
            Some(_) if self.half() != self => {
                let halves = self.half().edges();
                halves
                    .iter()
                    .zip(halves.iter().cycle().skip(3))
                    .map(|(low, high)| high << 16 | low)
                    .collect()
            }
            Some(fraction) => {
                let (normal, infinity, one) = (
                    1 << fraction,
                    self.of_value(f64::INFINITY),
                    self.of_value(1.0),
                );
                let magnitudes = [
                    0,
                    1,
                    normal - 1,
                    normal,
                    one - normal,
                    one - 1,
                    one,
                    one + 1,
                    self.of_value(2.5),
                    infinity - 1,
                    infinity,
                ];
                magnitudes
                    .iter()
                    .flat_map(|bits| [*bits, bits | top])
                    .chain([infinity + 1, infinity | normal >> 1 | top | 5])
                    .collect()
            }
            None if self == Self::Pred => vec![0, 1],
            None if self == Self::Amount => vec![
                0,
                1,
                7,
                8,
                15,
                16,
                17,
                31,
                32,
                33,
                63,
                64,
                65,
                255,
                256,
                257,
                1 << 31,
                self.mask(),
            ],
            None => {
                let middle = 1 << (self.bits() / 2);
                let small = [0, 1, 2, 3, 0x80, middle - 1, middle, top >> 8, top - 1, top];
                small
                    .iter()
                    .flat_map(|&bits: &u64| [bits, !bits & self.mask()])
                    .collect()
            }
        }
    }

    fn random(self, edges: &[u64], random: &mut Random) -> u64 {
        let (bits, choice) = (random.next(), random.next());
        let bits = match (choice % 4, self.half().fraction_bits()) {
            (0, _) => edges[bits as usize % edges.len()],
            _ if self.half() != self => {
                self.half().random(edges, random) << 16 | self.half().random(edges, random)
            }
            _ if self == Self::Amount => bits % 70,
            (1, _) => bits,
            // Near 1, or near the ends of the integer types; and with few bits, which makes ties.
            (kind, Some(fraction)) => {
                let exponent = if kind == 2 {
                    (choice >> 8) % 9
                } else {
                    (choice >> 8) % 70
                };
                let kept = u64::MAX << ((choice >> 16) % u64::from(fraction + 1));
                let magnitude = self.of_value(0.0625)
                    + (exponent << fraction)
                    + (bits & kept & ((1 << fraction) - 1));
                magnitude ^ (choice >> 63) << (self.bits() - 1)
            }
            (kind, None) => {
                ((bits as i64) >> ((choice >> 8) % 64)
                    << (if kind == 2 { 0 } else { (choice >> 16) % 48 })) as u64
            }
        };
        bits & self.mask()
    }
}

/// SplitMix64. The recorded answers depend on every value that it gives.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}

/// Every pair of edges in the first two operands, and then random rows, 1024 in all.
pub fn rows(types: &[Ty]) -> Vec<Vec<u64>> {
    let mut random = Random(1);
    let edges: Vec<_> = types.iter().map(|ty| ty.edges()).collect();
    let mut row = |_| {
        types
            .iter()
            .zip(&edges)
            .map(|(ty, edges)| ty.random(edges, &mut random))
            .collect()
    };
    let mut rows: Vec<Vec<u64>> = (0..1024).map(&mut row).collect();
    let pairs = edges
        .iter()
        .take(2)
        .fold(vec![vec![]], |starts: Vec<Vec<u64>>, edges| {
            starts
                .iter()
                .flat_map(|start| {
                    edges
                        .iter()
                        .map(move |&edge| [&start[..], &[edge]].concat())
                })
                .collect()
        });
    rows.iter_mut()
        .zip(pairs)
        .for_each(|(row, pair)| row[..pair.len()].copy_from_slice(&pair));
    rows
}
