import sys

import pytest

import drmax
from drmax.domains import Budget
from drmax.objectives import JaxFunction, TorchFunction


def require_solved(f):
    result = drmax.maximize(f, Budget(3, 3, upper=None))
    assert result.x == pytest.approx([2, 1, 0], abs=1e-4)
    assert result.status == "optimal"
    assert f.value([1e-12, 0, 0]) == pytest.approx(3e-12, rel=1e-3, abs=0)


def test_torch():
    torch = pytest.importorskip("torch")
    require_solved(
        TorchFunction(lambda x: (torch.tensor([3, 2, 1]) * torch.log(1 + x)).sum(), dim=3, concave=True)
    )


def test_a_torch_module_keeps_its_type_and_its_gradients():
    torch = pytest.importorskip("torch")
    module = torch.nn.Linear(3, 1)
    with torch.no_grad():
        assert TorchFunction(module, dim=3).gradient([1, 2, 3]) == pytest.approx(module.weight[0].numpy())
    assert module.weight.grad is None
    with pytest.raises(drmax.InputError, match="does not depend on x"):
        TorchFunction(lambda x: x.detach().sum(), dim=3).gradient([1, 2, 3])


def test_jax():
    jnp = pytest.importorskip("jax.numpy")
    require_solved(JaxFunction(lambda x: jnp.array([3, 2, 1]) @ jnp.log(1 + x), dim=3, concave=True))
    assert jnp.ones(1).dtype == "float32"


@pytest.mark.parametrize(("adapter", "library"), [(TorchFunction, "torch"), (JaxFunction, "jax")])
def test_a_missing_library_names_its_install_command(monkeypatch, adapter, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(drmax.InputError, match=rf"drmax\[{library}\]"):
        adapter(sum, dim=1)
