//! The offset of `ds_swizzle_b32`, which assembly may spell as `swizzle(MODE, ...)`.

const QUAD: i64 = 0x8000;
const ROTATE: i64 = 0xc000;
const FFT: i64 = 0xe000;

/// Lane `i` reads lane `(i & and | or) ^ xor`, in groups of 32.
fn masks(and: i64, or: i64, xor: i64) -> i64 {
    and | or << 5 | xor << 10
}

/// The offset that a lower-case macro without blanks stands for.
pub fn read(text: &str) -> Option<i64> {
    let (mode, rest) = text
        .strip_prefix("swizzle(")?
        .strip_suffix(')')?
        .split_once(',')?;
    if mode == "bitmask_perm" {
        let pattern = rest.strip_prefix('"')?.strip_suffix('"')?;
        let bits = |letters: &str| {
            pattern
                .chars()
                .fold(0, |bits, c| bits << 1 | i64::from(letters.contains(c)))
        };
        let is_whole = pattern.len() == 5 && bits("01pi") == 31;
        return is_whole.then(|| masks(bits("pi"), bits("1"), bits("i")));
    }
    let numbers = rest
        .split(',')
        .map(|number| number.parse::<u8>().ok().map(i64::from));
    Some(match (mode, &numbers.collect::<Option<Vec<_>>>()?[..]) {
        ("quad_perm", &[a @ ..4, b @ ..4, c @ ..4, d @ ..4]) => QUAD | a | b << 2 | c << 4 | d << 6,
        ("swap", &[size @ (1 | 2 | 4 | 8 | 16)]) => masks(31, 0, size),
        ("reverse", &[size @ (2 | 4 | 8 | 16 | 32)]) => masks(31, 0, size - 1),
        ("broadcast", &[size @ (2 | 4 | 8 | 16 | 32), lane]) if lane < size => {
            masks(32 - size, lane, 0)
        }
        ("rotate", &[right @ ..2, lanes @ ..32]) => ROTATE | right << 10 | lanes << 5,
        ("fft", &[mask @ ..32]) => FFT | mask,
        _ => return None,
    })
}

/// The lane that each of 32 lanes reads.
pub fn lanes(offset: i64) -> [i64; 32] {
    let [low, middle, high] = [0, 5, 10].map(|shift| offset >> shift & 31);
    std::array::from_fn(|lane| {
        let lane = lane as i64;
        match offset {
            FFT.. => i64::from((lane as u8).reverse_bits() >> 3) >> low.count_ones() | lane & low,
            ROTATE.. => {
                let rotated = if high & 1 == 1 {
                    lane - middle
                } else {
                    lane + middle
                };
                lane & low | rotated & !low & 31
            }
            QUAD.. => lane & !3 | offset >> (2 * (lane & 3)) & 3,
            _ => (lane & low | middle) ^ high,
        }
    })
}
