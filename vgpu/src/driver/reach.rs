//! Which edges the loaded kernels have taken, for a report of coverage.

use std::collections::BTreeSet;

use super::state::{Driver, Handle};
use crate::report::ModuleReach;

/// Kept only once someone has asked.
#[derive(Default)]
pub struct Reach {
    /// The modules whose text has been handed over.
    told: BTreeSet<Handle>,
    unloaded: Vec<ModuleReach>,
}

impl Driver {
    pub fn take_reach(&mut self) -> Vec<ModuleReach> {
        let mut all = std::mem::take(&mut self.reach.get_or_insert_default().unloaded);
        let handles = Vec::from_iter(self.modules.keys().copied());
        all.extend(handles.into_iter().filter_map(|handle| self.news(handle)));
        all
    }

    /// Keeps the news of a module that is about to be unloaded.
    pub fn keep_reach(&mut self, module: Handle) {
        if let (news, Some(reach)) = (self.news(module), &mut self.reach) {
            reach.unloaded.extend(news);
            reach.told.remove(&module);
        }
    }

    fn news(&mut self, handle: Handle) -> Option<ModuleReach> {
        let (reach, (module, known)) = (self.reach.as_mut()?, self.modules.get(&handle)?);
        let launched = known.values().filter_map(|kernel| {
            let runnable = &mut self.kernels.get_mut(kernel)?.runnable;
            let edges = runnable.probe.take_edges()?;
            Some((runnable.program.name.to_string(), edges))
        });
        let news = ModuleReach {
            handle: handle as u64,
            ptx: reach.told.insert(handle).then(|| module.ptx.text.clone()),
            launched: launched.collect(),
        };
        (news.ptx.is_some() || !news.launched.is_empty()).then_some(news)
    }
}
