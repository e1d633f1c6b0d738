"""The released checkpoints. Their sidecars name no target model, so this table does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Release:
    target: str
    layer: int
    stem: str
    # The sizes of the files, rounded. Gemma-27B's Verbalizer is stored in float32.
    target_gb: int
    reconstructor_gb: int
    verbalizer_gb: int

    @property
    def reconstructor(self) -> str:
        return f"{self.stem}-ar"

    @property
    def verbalizer(self) -> str:
        return f"{self.stem}-av"

    def notice(self) -> str:
        return (
            f"{self.target} is a download of about {self.target_gb} GB, and its Reconstructor "
            f"({self.reconstructor}, layer {self.layer}) about {self.reconstructor_gb} GB. Together they need at least "
            f"{self.target_gb + self.reconstructor_gb} GB of memory on a GPU. "
            f"The Verbalizer, if used, adds {self.verbalizer_gb} GB."
        )


RELEASES = (
    Release("Qwen/Qwen2.5-7B-Instruct", 20, "kitft/nla-qwen2.5-7b-L20", 15, 11, 15),
    Release("google/gemma-3-12b-it", 32, "kitft/nla-gemma3-12b-L32", 24, 17, 24),
    Release("google/gemma-3-27b-it", 41, "kitft/nla-gemma3-27b-L41", 55, 38, 108),
    Release("meta-llama/Llama-3.3-70B-Instruct", 53, "kitft/Llama-3.3-70B-NLA-L53", 141, 95, 141),
)


def release_for(target: str) -> Release | None:
    return next((release for release in RELEASES if release.target.lower() == target.lower()), None)


def release_of(checkpoint: str) -> Release | None:
    return next((r for r in RELEASES if checkpoint.lower() in (r.reconstructor.lower(), r.verbalizer.lower())), None)
