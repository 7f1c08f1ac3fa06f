import pytest


def test_the_compiled_recipe_is_the_tuned_one_with_its_switch_on(cli):
    tuned, compiled = (
        cli("recipe", "--backend", "torch", "--loop", loop).out for loop in ("tuned", "compiled")
    )
    changed = set(compiled.splitlines()) - set(tuned.splitlines())
    assert [line.partition("  #")[0] for line in changed] == ["COMPILED = True"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--backend", "mxnet"], "These do: keras, keras-jax"),
        (["--backend", "keras-jax", "--loop", "compiled"], "It has stock and tuned."),
        ([], "--backend"),
    ],
)
def test_a_recipe_that_does_not_exist_is_a_bad_request(cli, arguments, message):
    done = cli("recipe", *arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
