//! Just enough C++ to read a kernel's parameters, whose names and pointee types PTX does not keep.

use stridefuzz_oracles::DType;

/// A kernel's definition, as tokens.
pub struct Definition<'a> {
    /// The names of its template parameters.
    pub template: Vec<&'a str>,
    pub params: Vec<&'a [&'a str]>,
    pub body: &'a [&'a str],
}

/// Words and single characters, without comments and preprocessor lines.
pub fn tokens(mut text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let until = |end: &str| text.find(end).map_or(text.len(), |at| at + end.len());
        let (len, counts) = match first {
            _ if text.starts_with("/*") => (until("*/"), false),
            _ if text.starts_with("//") || first == '#' => (until("\n"), false),
            _ if is_word(first) => (text.find(|c| !is_word(c)).unwrap_or(text.len()), true),
            _ => (first.len_utf8(), !first.is_whitespace()),
        };
        tokens.extend(counts.then(|| &text[..len]));
        text = &text[len..];
    }
    tokens
}

/// What lies between the bracket that `tokens` start with and its partner, and what follows that.
pub fn bracketed<'a>(tokens: &'a [&'a str]) -> Option<(&'a [&'a str], &'a [&'a str])> {
    let (_, close) = [("(", ")"), ("[", "]"), ("{", "}"), ("<", ">")]
        .into_iter()
        .find(|(open, _)| tokens.first() == Some(open))?;
    let mut depth = 0;
    let end = tokens.iter().position(|&token| {
        depth += i32::from(token == tokens[0]) - i32::from(token == close);
        depth == 0
    })?;
    Some((&tokens[1..end], &tokens[end + 1..]))
}

/// The parts between the commas that are inside no brackets.
pub fn split<'a>(tokens: &'a [&'a str]) -> Vec<&'a [&'a str]> {
    let mut depth = 0;
    let parts = tokens.split(|&token| {
        depth += i32::from(matches!(token, "(" | "<" | "["))
            - i32::from(matches!(token, ")" | ">" | "]"));
        token == "," && depth == 0
    });
    parts
        .filter(|part| !part.is_empty() && *part != ["void"])
        .collect()
}

/// A parameter without its default value.
pub fn declared<'a>(param: &'a [&'a str]) -> &'a [&'a str] {
    param.split(|&token| token == "=").next().unwrap_or(param)
}

/// Each kernel that the tokens define, with its name.
pub fn kernels<'a>(tokens: &'a [&'a str]) -> Vec<(&'a str, Definition<'a>)> {
    let definition = |at: usize| {
        let open = (at + 1..tokens.len())
            .find(|&i| tokens[i] == "(" && !tokens[i - 1].starts_with("__"))?;
        let (params, rest) = bracketed(&tokens[open..])?;
        let (body, _) = bracketed(rest).filter(|_| rest[0] == "{")?;
        let start = tokens[..at]
            .iter()
            .rposition(|token| matches!(*token, ";" | "}" | "{"))
            .map_or(0, |end| end + 1);
        let template = (tokens[start] == "template")
            .then(|| bracketed(&tokens[start + 1..]))
            .flatten();
        let template = template
            .iter()
            .flat_map(|(list, _)| split(list))
            .filter_map(|param| declared(param).last().copied());
        Some((
            tokens[open - 1],
            Definition {
                template: template.collect(),
                params: split(params),
                body,
            },
        ))
    };
    (0..tokens.len())
        .filter(|&at| tokens[at] == "__global__")
        .filter_map(definition)
        .collect()
}

/// The dtype that these words of C spell, such as `unsigned long long`.
pub fn dtype_in_c(words: &str) -> Option<DType> {
    let has = |word| words.split_whitespace().any(|given| given == word);
    let last = words.split_whitespace().next_back()?;
    let integer = |bits| {
        format!("{}{bits}", if has("unsigned") { 'u' } else { 'i' })
            .parse()
            .ok()
    };
    match last.trim_start_matches('_').trim_start_matches("nv_") {
        "float" => Some(DType::F32),
        "double" => Some(DType::F64),
        "half" => Some(DType::F16),
        "bfloat16" => Some(DType::BF16),
        "bool" => Some(DType::Bool),
        "size_t" | "uintptr_t" | "ulong" => Some(DType::U64),
        "ptrdiff_t" | "ssize_t" => Some(DType::I64),
        "uint" => Some(DType::U32),
        "uchar" => Some(DType::U8),
        _ if has("char") => integer(8),
        _ if has("short") => integer(16),
        _ if has("long") => integer(64),
        "int" | "unsigned" | "signed" => integer(32),
        name => name
            .strip_suffix("_t")?
            .replace("uint", "u")
            .replace("int", "i")
            .parse()
            .ok(),
    }
}
