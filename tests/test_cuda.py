"""CUDA gives the CPU's answers to the bit: on a GPU, or on tiny tables in the simulator."""

import gc
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from gputree import ModelTree, RegressionTree, RegressionTreeCV, SplitSearch, load
from gputree.backends import cuda_problem
from gputree.kernels.availability import simulated
from tests.model_tree_cases import coarse_table
from tests.paths import PATHS, forced
from tests.random_tables import assert_identical_trees, random_options, random_table
from tests.thread_peers import fit_on_peers

pytestmark = pytest.mark.skipif(bool(cuda_problem()), reason=f"no GPU: {cuda_problem()}")
on_hardware = pytest.mark.skipif(simulated(), reason="needs a real GPU")
ROWS = 400 if simulated() else 30_000


@pytest.fixture(scope="module", autouse=True)
def note_kernels():
    """Write down what the simulator launches, for `test_every_kernel` to compile."""
    if not (simulated() and "GPUTREE_KERNEL_LIST" in os.environ):
        yield
        return
    from gputree.kernels.simulator import SimulatedRuntime

    seen, launch = set(), SimulatedRuntime.launch

    def noting(runtime, kernel, *rest):
        seen.add(
            (kernel.stage.function.__module__, kernel.stage.name, kernel.mode, kernel.signature)
        )
        launch(runtime, kernel, *rest)

    SimulatedRuntime.launch = noting
    yield
    with open(os.environ["GPUTREE_KERNEL_LIST"], "wb") as file:
        pickle.dump(seen, file)


@pytest.fixture(scope="module", autouse=True)
def one_core_for_the_simulator():
    """Its threads hand the interpreter on at every barrier, twice as fast within one core."""
    if not (simulated() and hasattr(os, "sched_setaffinity")):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


@pytest.fixture(scope="module", autouse=True)
def allocator():
    if "GPUTREE_TEST_WITHOUT_POOL" in os.environ:
        pytest.importorskip("cupy").cuda.set_allocator(None)


@pytest.fixture
def device(monkeypatch):
    from gputree.backends import cuda_device
    from gputree.tables.encoding import learn_features

    device = cuda_device(learn_features(np.zeros((1, 1)))[0])
    monkeypatch.setattr(device, "sizes", device.sizes)
    return device


def assert_cuda_is_cpu(estimator, X, y, w=None, **options):
    cuda, cpu = (estimator(backend=name, **options).fit(X, y, w) for name in ("cuda", "cpu"))
    assert cuda.backend_ == "cuda"
    assert cuda.get_n_leaves() > 1
    assert_identical_trees(cuda.tree_, cpu.tree_)
    np.testing.assert_array_equal(cuda.predict(X), cpu.predict(X))
    np.testing.assert_array_equal(cuda.apply(X), cpu.apply(X))
    return cuda, cpu


def clumped_table(n_targets, n_features=3):
    """One feature has far more values than bins, so that bins survive and are zoomed."""
    X, y, w = random_table(n_targets, ROWS, n_features, n_targets)
    rng = np.random.default_rng(0)
    X["fine"] = rng.normal(size=ROWS)
    X["label"] = rng.choice([*"abcdefghijklmnop", None], ROWS)
    signal = 2 * X["fine"].abs() + 2 * (X["label"] < "e") + rng.normal(size=ROWS)
    return X, (y.T / y.std() + signal.to_numpy()).T, w


@pytest.mark.parametrize("path", PATHS)
def test_every_path(path, device):
    device.sizes = forced(device.sizes, path)
    X, y, _ = clumped_table(1, 1)
    assert_cuda_is_cpu(RegressionTree, X, y, max_depth=2 if simulated() else 8, n_competitors=1)


@pytest.mark.parametrize(
    ("n_targets", "options"),
    [(4, {}), (1, {"missing": "surrogate"}), (1, {"criterion": "sdr", "multiway": True})],
)
def test_every_criterion_with_weights(n_targets, options, device):
    device.sizes = forced(device.sizes, "subtraction, zoom and tiles")
    X, y, _ = clumped_table(n_targets, 1)
    w = np.random.default_rng(0).lognormal(size=ROWS)
    for max_depth, rows in ((2, ROWS), (4, 40)):
        table = X[:rows], y[:rows], w[:rows]
        sizes = {"min_samples_leaf": 1, "min_samples_split": 2, "max_depth": max_depth}
        assert_cuda_is_cpu(RegressionTree, *table, **sizes, **options)


def test_a_crowded_bin_is_zoomed_more_than_once(device, monkeypatch):
    device.sizes = forced(device.sizes, "subtraction, zoom and tiles")
    monkeypatch.setattr("gputree.engine.binning._sample", lambda *_: np.zeros(1, np.int32))
    x = np.random.default_rng(0).lognormal(0, 5, (200, 1))
    assert_cuda_is_cpu(RegressionTree, x, np.sin(x[:, 0]), max_depth=2)


@pytest.mark.parametrize("seed", range(3 if simulated() else 60))
def test_random_tables(seed, device):
    device.sizes = forced(device.sizes, list(PATHS)[seed % len(PATHS)])
    n_targets = 3 if seed % 4 == 3 else 1
    table = random_table(seed, 120 if simulated() else [300, 3000][seed % 2], 4, n_targets)
    assert_cuda_is_cpu(RegressionTree, *table, **random_options(seed, n_targets))


@pytest.mark.parametrize("shared_kb", [64, 99, 227])
def test_histograms_fit_the_cards_shared_memory(shared_kb, device, monkeypatch):
    card = device.runtime.card
    if not simulated() and shared_kb << 10 > card.shared_bytes:
        pytest.skip("this card has less")
    shrunk = card._replace(shared_bytes=shared_kb << 10, max_threads=max(card.max_threads, 16))
    monkeypatch.setattr(device.runtime, "card", shrunk)
    rng = np.random.default_rng(0)
    X = np.asfortranarray(rng.random((150 if simulated() else ROWS, 37), np.float32))
    options = {"max_depth": 1, "n_competitors": 36, "exact": False}
    assert_cuda_is_cpu(RegressionTree, X, X @ rng.normal(size=37), **options)


def test_cross_validation_and_searches():
    X, y, _ = (part if part is None else part[: ROWS // 2] for part in clumped_table(1, 1))
    cuda, cpu = assert_cuda_is_cpu(RegressionTreeCV, X, y, cv=3, max_depth=2, selection="min")
    np.testing.assert_array_equal(cuda.cp_table_["cv_error"], cpu.cp_table_["cv_error"])
    rows = np.arange(len(y)) % 2 == 0
    cuda, cpu = (SplitSearch(X, y, backend=name).with_target(y**2) for name in ("cuda", "cpu"))
    assert cuda.best(rows) == cpu.best(rows)


def test_a_table_larger_than_the_memory_limit_stays_on_the_host(device, monkeypatch):
    far, far_empty = [], device.far_empty
    monkeypatch.setattr(device, "far_empty", lambda *how: far.append(how) or far_empty(*how))
    X = np.random.default_rng(0).random((1500 if simulated() else 300_000, 8))
    limit = 90_000 + 8 * len(X) + X.nbytes // 20
    cuda = RegressionTree(backend="cuda", max_depth=2, memory_limit=limit).fit(X, X[:, 1])
    assert_identical_trees(
        cuda.tree_, RegressionTree(backend="cpu", max_depth=2).fit(X, X[:, 1]).tree_
    )
    assert (X.shape, X.dtype) in far
    assert (X.shape, np.uint8) in far
    with pytest.raises(MemoryError, match="of CUDA memory, but memory_limit is"):
        RegressionTree(backend="cuda", memory_limit=1000).fit(X, X[:, 1])


@pytest.mark.parametrize("path", ["subtraction, zoom and tiles", "sorting", "histograms"])
def test_peers(path, device):
    device.sizes = forced(device.sizes, path)
    X, y, _ = (part if part is None else part[:3000] for part in clumped_table(1, 1))
    X = X.assign(id=[f"r{row % 300}" for row in range(len(y))])
    options = {"max_depth": 2, "n_competitors": 4}
    expected = RegressionTree(backend="cpu", **options).fit(X, y).tree_
    for model in fit_on_peers(RegressionTree(backend="cuda", **options), X, y, None, 0, n_peers=2):
        assert_identical_trees(model.tree, expected)


def test_model_trees():
    X, y, w = coarse_table(120 if simulated() else 50_000)
    options = {"n_committees": 2, "n_neighbors": 3, "categorical_features": [3]}
    options["max_depth"] = 2 if simulated() else None
    cuda, cpu = (ModelTree(backend=name, **options).fit(X, y, w) for name in ("cuda", "cpu"))
    assert cuda.backend_ == "cuda"
    assert cuda.get_n_leaves() > 1
    assert np.array_equal(cuda.apply(X), cpu.apply(X))
    assert cuda.predict(X[:50]) == pytest.approx(cpu.predict(X[:50]), abs=0.01)
    if not simulated():
        again = ModelTree(backend="cuda", **options).fit(X, y, w)
        assert np.array_equal(again.predict(X[:500]), cuda.predict(X[:500]))


def test_a_saved_model_forgets_the_gpu(tmp_path, monkeypatch):
    X, y, _ = (part if part is None else part[:60] for part in clumped_table(1, 1))
    model = RegressionTree(backend="cuda").fit(X, y)
    model.save(tmp_path / "model")
    expected = model.predict(X)
    monkeypatch.setattr("gputree.backends.cuda_problem", lambda: "there is none.")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(X), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)


@on_hardware
@pytest.mark.parametrize("signal", [1, 0])
def test_large_tables_repeat_exactly_in_any_row_order(signal):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 40)).astype(np.float32)
    y = signal * (X[:, 0] + np.sin(3 * X[:, 1])) + rng.normal(size=len(X))
    expected = assert_cuda_is_cpu(RegressionTree, X, y, max_depth=10)[1].tree_
    for _ in range(10):
        order = rng.permutation(len(y))
        model = RegressionTree(max_depth=10, backend="cuda").fit(X[order], y[order])
        assert_identical_trees(model.tree_, expected)


@on_hardware
def test_gpu_arrays_stay_there_and_may_come_from_another_stream():
    import cupy

    with cupy.cuda.Stream(non_blocking=True):
        X = cupy.random.default_rng(0).random((2_000_000, 30))
        for _ in range(50):
            X = cupy.sin(3 * X)
        y = X[:, 0] + X[:, 2] ** 2
    model = RegressionTree(max_depth=6).fit(X[:, ::2], y)
    expected = RegressionTree(max_depth=6, backend="cpu").fit(X.get()[:, ::2], y.get())
    assert_identical_trees(model.tree_, expected.tree_)
    predicted = model.predict(X[:, ::2])
    assert isinstance(predicted, cupy.ndarray)
    np.testing.assert_array_equal(predicted.get(), expected.predict(X.get()[:, ::2]))


@on_hardware
def test_a_tensor_may_come_from_another_stream():
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        X = torch.rand(4_000_000, 30, device="cuda")
        for _ in range(200):
            X = torch.sin(3 * X)
        y = X[:, 0] + X[:, 2] ** 2
    model = RegressionTree(max_depth=6).fit(X, y)
    torch.cuda.synchronize()
    expected = RegressionTree(max_depth=6, backend="cpu").fit(X.cpu().numpy(), y.cpu().numpy())
    assert model.backend_ == "cuda"
    assert_identical_trees(model.tree_, expected.tree_)


@on_hardware
def test_fits_in_several_threads_and_on_their_own_streams():
    import cupy

    X, y, _ = clumped_table(1)

    def fit(power, backend="cuda"):
        with cupy.cuda.Stream(non_blocking=True) if power % 2 else cupy.cuda.Stream.null:
            return RegressionTree(backend=backend, max_depth=8).fit(X, y**power).tree_

    with ThreadPoolExecutor(6) as pool:
        for power, tree in enumerate(pool.map(fit, range(1, 13)), 1):
            assert_identical_trees(tree, fit(power, "cpu"))


@on_hardware
def test_many_levels_in_a_large_table():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 5000, 200_000), rng.integers(0, 200, 200_000)])
    y = rng.normal(size=5000)[X[:, 0]] + rng.normal(size=200)[X[:, 1]] + rng.normal(size=len(X))
    assert_cuda_is_cpu(RegressionTree, X, y, categorical_features=[0, 1], max_depth=12, cp=0)


@on_hardware
def test_a_thousand_fits_leak_no_memory():
    import cupy

    X = np.random.default_rng(0).random((5000, 5))
    used = []
    for times in (100, 1000):
        for _ in range(times):
            RegressionTree(backend="cuda", max_depth=3).fit(X, X[:, 0]).predict(X)
        gc.collect()
        pool = cupy.get_default_memory_pool()
        used.append((pool.used_bytes(), pool.total_bytes(), psutil.Process().memory_info().rss))
    assert used[1][:2] == used[0][:2]
    assert used[1][2] - used[0][2] < 2 << 20
