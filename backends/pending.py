"""Work that a framework has accepted and not yet done, as JAX, MXNet and every GPU allow."""

import sys


def wait_for_frameworks(gpu: bool) -> None:
    """For code of the user's, which may compute in any framework that is loaded."""
    loaded = sys.modules
    if jax := loaded.get("jax"):
        jax.block_until_ready(jax.live_arrays())
        jax.effects_barrier()
    if mxnet := loaded.get("mxnet"):
        mxnet.nd.waitall()
    tensorflow = loaded.get("tensorflow")
    if tensorflow and (gpu or not tensorflow.config.experimental.get_synchronous_execution()):
        tensorflow.test.experimental.sync_devices()
    if (torch := loaded.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.synchronize()
    if gpu and (cupy := loaded.get("cupy")):
        cupy.cuda.Device().synchronize()
