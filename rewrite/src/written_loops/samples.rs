//! The few bit patterns that stand for all, as long as two inputs are only compared with each other and with zero.

use std::cmp::Ordering;

/// Zero, two numbers and two NaNs, with either sign. Taken as integers they are in every order too.
pub const COUNT: usize = 10;

/// An integer of some width, or a float of which only the sign and the rank of the magnitude matter.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bits {
    pub number: u64,
    /// In bytes, from 1 to 8.
    pub size: usize,
}

impl Bits {
    pub fn sample(index: usize, size: usize) -> Bits {
        let sign = Bits { number: 0, size }.sign();
        let magnitude = [0, 1, 2, sign - 2, sign - 1][index / 2];
        Bits { number: magnitude | (sign * (index as u64 % 2)), size }
    }

    fn sign(self) -> u64 {
        1 << (self.size * 8 - 1)
    }

    fn magnitude(self) -> u64 {
        self.number & !self.sign()
    }

    /// Either zero of a float. No other constant compares alike with all the values that a sample stands for.
    pub fn is_zero(self) -> bool {
        self.magnitude() == 0
    }

    pub fn is_nan(self) -> bool {
        self.magnitude() >= self.sign() - 2
    }

    fn as_float(self) -> Option<i64> {
        let magnitude = self.magnitude().cast_signed();
        (!self.is_nan()).then_some(if self.number < self.sign() { magnitude } else { -magnitude })
    }

    /// What `icmp` or `fcmp` gives.
    pub fn compare(self, opcode: &str, predicate: &str, other: Bits) -> Option<bool> {
        let (kind, relation) =
            if predicate.len() == 2 { ("", predicate) } else { predicate.split_at_checked(1)? };
        let ordering = match (opcode, kind) {
            ("fcmp", _) => self.as_float().zip(other.as_float()).map(|(left, right)| left.cmp(&right)),
            (_, "s") => Some((self.number ^ self.sign()).cmp(&(other.number ^ other.sign()))),
            _ => Some(self.number.cmp(&other.number)),
        };
        let holds: fn(Ordering) -> bool = match relation {
            "eq" => Ordering::is_eq,
            "ne" => Ordering::is_ne,
            "lt" => Ordering::is_lt,
            "le" => Ordering::is_le,
            "gt" => Ordering::is_gt,
            "ge" => Ordering::is_ge,
            // `ord` and `uno`.
            "rd" => |_| true,
            "no" => |_| false,
            _ => return None,
        };
        Some(ordering.map_or(kind == "u", holds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_compare_as_floats_and_integers_do() {
        for (left, right) in
            (0..COUNT * COUNT).map(|pair| (Bits::sample(pair / COUNT, 4), Bits::sample(pair % COUNT, 4)))
        {
            let [a, b] = [left, right].map(|bits| bits.number as u32);
            let [x, y] = [a, b].map(f32::from_bits);
            for (opcode, predicate, expected) in [
                ("fcmp", "olt", x < y),
                ("fcmp", "oge", x >= y),
                ("fcmp", "une", x != y),
                ("fcmp", "ugt", x.partial_cmp(&y).is_none_or(Ordering::is_gt)),
                ("fcmp", "uno", x.is_nan() || y.is_nan()),
                ("fcmp", "ord", !x.is_nan() && !y.is_nan()),
                ("icmp", "sle", a.cast_signed() <= b.cast_signed()),
                ("icmp", "ugt", a > b),
                ("icmp", "eq", a == b),
            ] {
                assert_eq!(left.compare(opcode, predicate, right), Some(expected), "{predicate} {a:x} {b:x}");
            }
        }
    }
}
