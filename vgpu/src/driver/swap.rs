//! Giving a loaded kernel other code, so that a fault can be planted in a subject that has none.

use super::state::{Driver, Handle};
use crate::device::{LoadedModule, edges_of};
use crate::ptx::Module;
use crate::report::Edge;

impl Driver {
    /// From now on a kernel runs as `text` defines it. Its handle and its module's variables stay.
    pub fn swap(&mut self, module: Handle, name: &str, text: &str) -> Result<Vec<Edge>, String> {
        let missing = || format!("there is no kernel named {name}");
        let handle = self.function(module, name).map_err(|_| missing())?;
        let other = LoadedModule {
            ptx: Module::parse(text).map_err(|error| error.to_string())?,
            globals: self.modules[&module].0.globals.clone(),
        };
        let lowered = other.lower_kernel(other.find_kernel(name).ok_or_else(missing)?);
        let runnable = lowered.map_err(|error| error.to_string())?.runnable;
        let edges = edges_of(&runnable.program, None);
        self.kernels.get_mut(&handle).ok_or_else(missing)?.runnable = runnable;
        Ok(edges)
    }
}
