//! The handles of cuBLAS and cuRAND, which programs make as they start.

use super::pointers::Out;
use super::state::Handle;

api! {
    fn cublasCreate_v2 | curandCreateGenerator(handle: Out<Handle>) |driver| handle.set(driver.new_handle());
    fn cublasDestroy_v2 | curandDestroyGenerator(_handle: Handle) |_| Ok(());
    fn cublasSetStream_v2 | curandSetStream(_handle: Handle, _stream: Handle) |_| Ok(());
    fn curandSetPseudoRandomGeneratorSeed(_generator: Handle, _seed: u64) |_| Ok(());
}
