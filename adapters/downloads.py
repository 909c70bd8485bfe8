"""Fetches each model once, from its makers, into the models folder. Everything here blocks."""

import fcntl
import hashlib
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from adapters.models.encoder import Encoder
from memory.errors import SetupNeeded

# The makers' package needs PyTorch, so only the model is taken from their wheel.
_SILERO_VERSION = "6.3"
_SILERO_SHA256 = "4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90"
_WHISPER_FILES = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")
_ENCODER_FILES = ("config.json", "sentencepiece.bpe.model", "model.safetensors")


def voice_extra_installed() -> bool:
    return all(map(find_spec, ("ctranslate2", "huggingface_hub", "onnxruntime", "piper")))


class Models:
    def __init__(self, folder: Path, report: Callable[[str], None]) -> None:
        self._folder, self._report = folder, report

    def silero(self) -> Path:
        def fetch(work: Path, made: Path) -> None:
            command = [
                "pip",
                "download",
                "-qq",
                "--no-deps",
                "--only-binary=:all:",
                "-d",
                str(work),
            ]
            package = f"silero-vad=={_SILERO_VERSION}"
            subprocess.run([sys.executable, "-m", *command, package], check=True, timeout=900)
            (wheel,) = work.glob("*.whl")
            if hashlib.sha256(wheel.read_bytes()).hexdigest() != _SILERO_SHA256:
                raise ValueError("the wheel is not the one that its makers published")
            made.write_bytes(zipfile.Path(wheel, "silero_vad/data/silero_vad.onnx").read_bytes())

        return self._once(f"silero-vad-{_SILERO_VERSION}.onnx", fetch)

    def whisper(self, model: str) -> Path:
        """A size such as `base`, or a folder that holds a CTranslate2 model."""
        if (Path(model).expanduser() / "model.bin").exists():
            return Path(model).expanduser()
        if not re.fullmatch(r"(tiny|base|small|medium|large)[\w.-]*", model):
            raise SetupNeeded(
                f"STT__MODEL is {model!r}. Give a Whisper size such as base or small, "
                "or a folder that holds model.bin and tokenizer.json."
            )

        def fetch(work: Path, made: Path) -> None:
            from adapters.speech.whisper_conversion import convert

            for name in _WHISPER_FILES:
                _download(f"openai/whisper-{model}", name, work)
            convert(work, made)

        return self._once(f"whisper-{model}", fetch)

    def piper(self, voice: str) -> Path:
        """A name such as `en_US-ljspeech-medium`, or the path of a voice's .onnx file."""
        path = Path(voice).expanduser()
        if path.is_file() and Path(f"{path}.json").is_file():
            return path
        if not (parts := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", voice)):
            raise SetupNeeded(
                f"There is no Piper voice {voice!r}. Give a name such as en_US-ljspeech-medium, "
                "or the path of an .onnx file that has its .onnx.json beside it."
            )
        locale, language, speaker, quality = parts.groups()

        def fetch(work: Path, made: Path) -> None:
            made.mkdir()
            for suffix in (".onnx.json", ".onnx"):
                name = f"{language}/{locale}/{speaker}/{quality}/{voice}{suffix}"
                shutil.move(_download("rhasspy/piper-voices", name, work), made)

        return self._once(f"piper-{voice}", fetch) / f"{voice}.onnx"

    def encoder(self) -> Path:
        def fetch(work: Path, made: Path) -> None:
            from adapters.models.encoder_conversion import convert

            for name in _ENCODER_FILES:
                _download(f"sentence-transformers/{Encoder.name}", name, work)
            convert(work, made)

        return self._once(Encoder.name, fetch)

    def has_encoder(self) -> bool:
        return (self._folder / Encoder.name).exists()

    def _once(self, name: str, fetch: Callable[[Path, Path], None]) -> Path:
        """A model appears whole or not at all, even if two commands want it at once."""
        target = self._folder / name
        if target.exists():
            return target
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with (self._folder / f".{name}.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not target.exists():
                    self._report(f"Downloading {name} into {self._folder} (once)")
                    with _scratch(self._folder / f".partial-{name}") as work:
                        fetch(work, work / name)
                        (work / name).rename(target)
        except Exception as error:  # the hub's client raises its HTTP library's errors too
            raise SetupNeeded(
                f"Could not download {name}: {error}\nTry again, or run `kinline setup` on a "
                f"machine that is online and copy its models folder to {self._folder}."
            ) from error
        return target


class Inventory(Models):
    """Fetches nothing, and lists what was asked for and is not there."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.missing: list[str] = []

    def _once(self, name: str, fetch: Callable[[Path, Path], None]) -> Path:
        if not (self._folder / name).exists():
            self.missing.append(name)
        return self._folder / name


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    shutil.rmtree(folder, ignore_errors=True)  # left by a download that was killed
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _download(repository: str, name: str, folder: Path) -> str:
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(repository, name, local_dir=folder))
