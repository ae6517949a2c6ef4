//! Reading a call's arguments, by position or by keyword as in Python.

use super::{Expr, Span, Statement, SyntaxError};

/// The arguments of one call. Ask for each parameter in order, then call [`Arguments::finish`].
pub struct Arguments<'a> {
    function: &'a str,
    span: Span,
    unread: Vec<&'a Statement>,
    parameters: Vec<&'static str>,
}

impl<'a> Arguments<'a> {
    pub fn new(
        function: &'a str,
        arguments: impl IntoIterator<Item = &'a Statement>,
        span: Span,
    ) -> Self {
        Self {
            function,
            span,
            unread: arguments.into_iter().collect(),
            parameters: Vec::new(),
        }
    }

    pub fn optional(&mut self, parameter: &'static str) -> Option<&'a Expr> {
        self.parameters.push(parameter);
        let matches = |given: &&Statement| given.name.as_ref().is_none_or(|name| name == parameter);
        let position = self.unread.iter().position(matches)?;
        Some(&self.unread.remove(position).value)
    }

    /// The argument given with this keyword, which stays unread.
    pub fn peek(&self, keyword: &str) -> Option<&'a Expr> {
        let matches = |given: &&&Statement| given.name.as_deref() == Some(keyword);
        self.unread.iter().find(matches).map(|given| &given.value)
    }

    pub fn required(&mut self, parameter: &'static str) -> Result<&'a Expr, SyntaxError> {
        self.optional(parameter).ok_or_else(|| {
            let message = format!("{} needs its `{parameter}` argument", self.function);
            SyntaxError::new(self.span.clone(), message)
        })
    }

    /// Reads an optional parameter with `read`, or gives its default.
    pub fn or<T>(
        &mut self,
        parameter: &'static str,
        default: T,
        read: impl FnOnce(&'a Expr) -> Result<T, SyntaxError>,
    ) -> Result<T, SyntaxError> {
        self.optional(parameter).map_or(Ok(default), read)
    }

    /// Refuses arguments that nothing asked for.
    pub fn finish(self) -> Result<(), SyntaxError> {
        self.unread.first().map_or(Ok(()), |extra| {
            let parameters = self.parameters.join(", ");
            let message = format!("unexpected argument: {} takes {parameters}", self.function);
            Err(SyntaxError::new(extra.span.clone(), message))
        })
    }
}
