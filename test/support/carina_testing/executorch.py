"""The transformers that ExecuTorch lowers for an Ethos-U85. They are kept in build/exported."""

from pathlib import Path

from carina_testing import tools

TRANSFORMERS = ("vit_tiny", "minilm")


def find_python() -> Path | None:
    """That of the environment with ExecuTorch, which `run-tests --torch` installs."""
    python = tools.build_dir() / "torch/bin/python"
    return python if python.exists() else None


def export(name: str) -> Path:
    """The TOSA flatbuffer, beside the rest of `pytorch.ethos_u`'s files. It takes minutes, once."""
    model = tools.build_dir() / "exported/ethos-u85" / f"{name}.tosa"
    if not model.with_suffix(".pte").exists():
        python = find_python()
        if python is None:
            raise FileNotFoundError(f"{name} needs ExecuTorch, which run-tests --torch installs")
        path = f"PYTHONPATH={tools.SOURCE_DIR / 'python'}:{tools.SOURCE_DIR / 'test/support'}"
        module = "carina_testing.pytorch.ethos_u"
        tools.run_command("env", path, python, "-m", module, model.parent, name)
    return model
