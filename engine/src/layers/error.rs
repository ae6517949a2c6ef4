/// Why a layer refused its operands.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum LayerError {
    #[error("shapes {left:?} and {right:?} have no matrix product")]
    NoProduct { left: Vec<usize>, right: Vec<usize> },
    #[error("{operand} must have {expected} axes, and has {found}")]
    WrongRank {
        operand: &'static str,
        expected: &'static str,
        found: usize,
    },
    #[error("{argument} needs an entry for each of {axes} spatial axes, and has {given}")]
    WrongEntryCount {
        argument: &'static str,
        axes: usize,
        given: usize,
    },
    #[error("{0} cannot be zero")]
    Zero(&'static str),
    #[error(
        "filters of shape {filters:?} do not suit an input of shape {input:?} in {groups} groups"
    )]
    WrongFilters {
        input: Vec<usize>,
        filters: Vec<usize>,
        groups: usize,
    },
    #[error("a window that spans {span} does not fit a padded length of {padded}")]
    WindowTooLong { span: usize, padded: usize },
    #[error("a padding of {padding} is more than half a window of {size}")]
    PaddingTooLong { padding: usize, size: usize },
    #[error("a padding of {padding} on both sides leaves nothing of a length of {length}")]
    NothingLeft { padding: usize, length: usize },
    #[error("an output padding of {0} is below neither the stride nor the dilation")]
    OutputPaddingTooLong(usize),

    #[error("{channels} channels do not pack into {words} words")]
    WrongWordCount { channels: usize, words: usize },
    #[error("expected a value for each of {filters} filters, found shape {found:?}")]
    NotPerChannel { filters: usize, found: Vec<usize> },
    #[error("the clamp's least value, {least}, is above its greatest, {greatest}")]
    EmptyClamp { least: i64, greatest: i64 },
    #[error("thresholds cannot follow zero padding, which compares fewer signs at the edges")]
    ThresholdsWithZeroPadding,
    #[error("a filter of 2^32 signs or more overflows the widest accumulator")]
    TooDeep,
}
