"""What each channel of a recording carries, told without trusting the geometry."""

import numpy as np
from scipy.optimize import nnls

from hearward.arrays import MicArray
from hearward.audio.fit import RATE
from hearward.audio.health import RECOVERED, WEAK, Fault, Health
from hearward.audio.watch import GLANCE, PERIOD
from hearward.diagnosis.report import Kind, Problem
from hearward.directions import SPEED_OF_SOUND_M_S

LONG_FRAME, SHORT_FRAME = 4096, 256
# Microphones further apart than this may have little in common, even in speech.
WIDE_M = 0.65
# A delay is real if its peak is this many standard deviations high.
CLEAR_PEAK = 12.0
# Less than this share of a channel's power is its own if it is computed from other channels.
COMPUTED = 1e-3
# In pauses, real microphones have little in common at high frequencies; a mix still follows each of them.
MIX_CONTRAST = 0.3
# Noise suppression leaves the pauses this much quieter than in any real microphone.
SUPPRESSED_DB = 12.0
KINDS: dict[Fault, Kind] = {
    Fault.DEAD: "dead",
    Fault.WEAK: "weak",
    Fault.NOISE: "noise",
    Fault.FOREIGN: "loopback",
}


def unusable_channels(audio: np.ndarray, array: MicArray, picked: list[int]) -> dict[int, Problem]:
    """The channels that are not working microphones throughout. `picked` are those taken for microphones."""
    found: dict[int, Problem] = {}

    def note(kind: Kind, channel: int, text: str) -> None:
        found.setdefault(channel, Problem(kind, (channel,), f"Channel {channel} {text}."))

    def left() -> list[int]:
        return [channel for channel in range(audio.shape[1]) if channel not in found]

    for channel in np.flatnonzero(np.ptp(audio, axis=0) == 0).tolist():
        note("dead", channel, f"{Fault.DEAD.value}: it is silent throughout")
    if len(left()) < 2:
        return found
    spectra = _spectra(audio, SHORT_FRAME)
    powers = (np.abs(spectra[:, :, 2:64]) ** 2).sum(2) + 1e-30
    levels_db = 10 * np.log10(powers[:, : powers.shape[1] // 4 * 4].reshape(len(powers), -1, 4).mean(2))
    swings_db = np.ptp(np.percentile(levels_db, [10, 95], axis=1), axis=0)
    delays_s, peaks = _delays(audio)
    related = (peaks > CLEAR_PEAK).sum(1) > 0
    usual = np.median(powers.mean(1)[[one for one in left() if related[one]] or left()])
    for channel in left():
        if powers[channel].mean() < WEAK * usual:
            note("weak", channel, Fault.WEAK.value)
    for channel in left():
        others = [other for other in left() if other != channel and related[other]]
        is_plain = len(others) > 1 and np.median(peaks[others].max(1)) > 2 * CLEAR_PEAK
        if not related[channel] and is_plain and array.aperture_m < WIDE_M:
            if swings_db[channel] < 6:
                note("noise", channel, Fault.NOISE.value)
            else:
                note("loopback", channel, f"{Fault.FOREIGN.value}: it may be the playback loopback")
    for channel in left():
        others = [other for other in left() if other != channel and related[other]]
        if lag_s := _lag_s(channel, others, delays_s, peaks, array):
            if lag_s > 0:
                note(
                    "processed",
                    channel,
                    f"lags the others by {lag_s * 1000:.1f} ms: it is a processed channel",
                )
            else:
                note(
                    "loopback",
                    channel,
                    f"leads the others by {-lag_s * 1000:.1f} ms: it is the playback loopback",
                )
    if len(left()) == 2 and array.aperture_m < WIDE_M / 2 and swings_db[left()].min() > 10:
        first, second = left()
        if (
            not related[first]
            or abs(delays_s[first, second]) > 0.001 + 3 * array.aperture_m / SPEED_OF_SOUND_M_S
        ):
            text = f"Channels {first} and {second} do not hear alike: one is processed or a loopback."
            found[second] = Problem("processed" if related[first] else "loopback", (first, second), text)
    # Of two copies, the one to blame is one that is not taken for a microphone, or else the later.
    for channel in sorted(left(), key=lambda one: (one in picked, -one)):
        others = [other for other in left() if other != channel]
        if others and (sources := _sources(spectra, channel, others)):
            how = f"a copy of channel {sources[0]}" if len(sources) == 1 else "a mix of other channels"
            note("processed", channel, f"is {how}: it is processed, not a microphone")
    if len(left()) > 2:
        *_, second, first = sorted(left(), key=lambda one: swings_db[one])
        is_gated = swings_db[first] > swings_db[second] + SUPPRESSED_DB
        is_dropping = (powers[first] < WEAK * RECOVERED * powers[left()].max(0))[
            levels_db[second].argmax() * 4 :
        ].any()
        if is_gated and not is_dropping and _is_quiet_only_in_pauses(levels_db[first], levels_db[second]):
            note("processed", first, "has its pauses silenced, unlike the others: it is a processed channel")
    if len(left()) > 2 and (mix := _mix(spectra[left()], array)) is not None:
        note("processed", left()[mix], "sounds like a mix of the others: it is processed, not a microphone")
    return found


def passing_faults(
    audio: np.ndarray, array: MicArray, channels: list[int], rounding: float
) -> dict[int, Problem]:
    """The microphones, on `channels` of the audio, that `locate` would leave out at some time."""
    health, found = Health(array, rounding), {}
    for end in range(2 * PERIOD, len(audio) + 1, PERIOD):
        recent = audio[end - 2 * PERIOD : end, channels]
        health.update((np.cov(recent[-GLANCE:].T) * GLANCE).tolist(), recent)
        for index, fault in health.faults.items():
            if channels[index] not in found:
                text = f"Channel {channels[index]} {fault.value} at {end / RATE:.1f} s."
                found[channels[index]] = Problem(KINDS[fault], (channels[index],), text)
    return found


def _is_quiet_only_in_pauses(levels_db: np.ndarray, other_db: np.ndarray) -> bool:
    """A microphone that drops out does so in loud moments too."""
    loudest = (levels_db - other_db)[other_db > np.percentile(other_db, 90)]
    return bool(np.ptp(loudest) < 20)


def _spectra(audio: np.ndarray, size: int) -> np.ndarray:
    """As (channels, frames, bins), from frames that do not overlap."""
    frames = audio[: len(audio) // size * size].T.reshape(audio.shape[1], -1, size)
    return np.fft.rfft(frames * (np.hanning(size) * size).astype(np.float32), norm="forward")


def _delays(audio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of channels, how late the first is, and how clearly (generalised cross-correlation)."""
    spectra = _spectra(audio, LONG_FRAME)[..., : LONG_FRAME // 4 + 1]
    phases = (spectra / (np.abs(spectra) + np.float32(1e-30))).transpose(2, 0, 1)
    cross = phases @ phases.conj().transpose(0, 2, 1)
    cross[:20] = 0
    correlation = np.abs(np.fft.irfft(cross, LONG_FRAME, axis=0))
    peaks = correlation.max(0) / (1.48 * np.median(correlation, axis=0) + 1e-30)
    np.fill_diagonal(peaks, 0)
    return np.fft.fftfreq(LONG_FRAME, RATE / LONG_FRAME)[correlation.argmax(0)], peaks


def _lag_s(
    channel: int, others: list[int], delays_s: np.ndarray, peaks: np.ndarray, array: MicArray
) -> float:
    """How late a channel is, if that is more than sound could take to cross the array, and else 0."""
    lags_s = delays_s[channel, others][peaks[channel, others] > CLEAR_PEAK]
    among_s = np.abs(delays_s[np.ix_(others, others)])[peaks[np.ix_(others, others)] > CLEAR_PEAK]
    if not len(lags_s) or not len(among_s):
        return 0.0
    # The coordinates may be wrong, so the others' own delays count too.
    crossing_s = max(1.5 * array.aperture_m / SPEED_OF_SOUND_M_S, 4 * np.percentile(among_s, 40)) + 0.0003
    is_outside = np.abs(lags_s) > crossing_s
    return (
        float(np.median(lags_s[is_outside])) if is_outside.mean() > 0.6 and array.aperture_m < WIDE_M else 0.0
    )


def _sources(spectra: np.ndarray, channel: int, others: list[int]) -> list[int]:
    """The channels that this one is a plain sum of, if any."""
    band = spectra[[channel, *others], :500, 8:112]
    band = (
        (band / (np.linalg.norm(band, axis=(0, 1)) + 1e-30))
        .reshape(len(band), -1)
        .view(np.float32)
        .astype(float)
    )
    gram = band @ band.T
    sizes = np.sqrt(gram.diagonal()) + 1e-30
    root = np.linalg.cholesky(gram / sizes / sizes[:, None] + 1e-9 * np.eye(len(gram))).T
    weights, residual = nnls(root[:, 1:], root[:, 0])
    return [other for other, weight in zip(others, weights, strict=True) if weight > 0.05] * int(
        residual**2 < COMPUTED
    )


def _mix(spectra: np.ndarray, array: MicArray) -> int | None:
    """The channel that is in phase with all the others where they are not with each other."""
    band = spectra[..., 80:120]
    power = (np.abs(band) ** 2).sum((0, 2))
    band = band[:, (power <= np.median(power)) & (power > 0)].reshape(len(band), -1)
    phases = band / (np.abs(band) + np.float32(1e-30))
    likeness = (phases @ phases.conj().T).real / max(phases.shape[1], 1)
    np.fill_diagonal(likeness, np.nan)
    best = int(np.nanmin(likeness, axis=1).argmax())
    among = np.nanmean(np.delete(np.delete(likeness, best, 0), best, 1))
    # In a very small array a real microphone in the middle does this too.
    radius_m = array.distances_m.max(1).min()
    allowance = max(np.sinc(2 * 5000 * radius_m / SPEED_OF_SOUND_M_S), 0)
    needed = MIX_CONTRAST * min(1, np.sqrt(4 / len(band))) + allowance
    return (
        best
        if np.nanmin(likeness[best]) - max(among, 0) > needed * (1 - max(among, 0)) and among < 0.7
        else None
    )
