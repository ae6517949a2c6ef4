//! The line that holds an overflow, where the compiler's line table gives a neighbour.

use stridefuzz_vgpu::{Overflow, SourceLine};

const NARROW_TYPES: [&str; 7] = [
    "int", "unsigned", "uint", "int32_t", "uint32_t", "i32", "u32",
];

pub fn culprit(overflow: &Overflow) -> Option<SourceLine> {
    let at = overflow.source.as_ref()?;
    let better = || {
        let text = super::read(&at.file)?;
        let code = text
            .lines()
            .map(|line| line.split("//").next().unwrap_or(line));
        let lines: Vec<_> = code.collect();
        let here = (at.line as usize)
            .checked_sub(1)
            .filter(|&here| here < lines.len())?;
        let used = overflow
            .used_at
            .as_ref()
            .filter(|used| used.file == at.file);
        let used = used.and_then(|used| (used.line as usize).checked_sub(1));
        // A compiler turns a product of the counter into a second, narrow counter.
        let is_wide_loop =
            is_loop(lines[here]) && !words(lines[here]).any(|word| NARROW_TYPES.contains(&word));
        if overflow.detail.contains(" * ") || is_wide_loop && overflow.detail.contains(" + ") {
            hoisted_from(&lines, here, used?)
        } else {
            narrowed_at(&lines, here).filter(|_| overflow.detail.contains("is cut to"))
        }
    };
    Some(SourceLine {
        line: better().map_or(at.line, |index| index as u32 + 1),
        ..at.clone()
    })
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !(c.is_alphanumeric() || c == '_'))
        .filter(|word| !word.is_empty())
}

fn is_loop(line: &str) -> bool {
    matches!(words(line).next(), Some("for" | "while"))
}

/// A product that is taken out of a loop comes under the loop's own line, or the one before.
fn hoisted_from(lines: &[&str], here: usize, used: usize) -> Option<usize> {
    let multiplies = |line: &str| line.contains('*') || line.contains("<<");

    let has_it = lines.get(used).is_some_and(|line| multiplies(line));
    (has_it && used > here && (is_loop(lines[here]) || !multiplies(lines[here]))).then_some(used)
}

/// `int n = length;` has no instruction of its own, so the cut comes under a line that uses `n`.
fn narrowed_at(lines: &[&str], here: usize) -> Option<usize> {
    let is_cast = |word: &&str| NARROW_TYPES.contains(word) || *word == "static_cast";
    let narrows = |statement: &str| {
        let Some((target, value)) = statement.split_once('=') else {
            return false;
        };
        let is_used = |name| words(lines[here]).any(|word| word == name);
        let mut sources = words(value).filter(|word| !is_cast(word));
        let is_name = |word: &str| !word.starts_with(|c: char| c.is_ascii_digit());
        words(target).any(|word| NARROW_TYPES.contains(&word))
            && words(target).all(|word| word != "long")
            && words(target).last().is_some_and(is_used)
            && sources.next().is_some_and(is_name)
            && sources.next().is_none()
    };
    // A line that casts for itself is right as it is.
    let casts = |ty| [format!("({ty})"), format!("{ty}("), format!("<{ty}>")];
    if NARROW_TYPES
        .into_iter()
        .flat_map(casts)
        .any(|cast| lines[here].contains(&cast))
    {
        return None;
    }
    let in_function = (0..=here)
        .rev()
        .take_while(|&index| index == here || !lines[index].starts_with('}'));
    in_function
        .into_iter()
        .find(|&index| lines[index].split(';').any(narrows))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_moves_into_the_loop_that_it_was_taken_from() {
        let lines = [
            "int base = row * n;",
            "for (int j = t; j < n; j += 64)",
            "y[id * n + j] = 2 * x[base];",
            "y[j] = 0;",
        ];
        assert_eq!(hoisted_from(&lines, 1, 2), Some(2));
        assert_eq!(hoisted_from(&lines, 0, 2), None);
        assert_eq!(hoisted_from(&lines, 1, 3), None);
    }

    #[test]
    fn a_cut_moves_to_the_copy_that_makes_it() {
        let lines = [
            "int m = M;",
            "}",
            "unsigned n = static_cast<unsigned>(N);",
            "int t = threadIdx.x; int zero = 0; long long int wide = N;",
            "for (; t < n; ++t)",
            "y[t + zero + m + wide] = 0;",
            "y[(int)i] = n;",
        ];
        assert_eq!(
            [4, 5, 6].map(|here| narrowed_at(&lines, here)),
            [Some(2), None, None]
        );
    }
}
