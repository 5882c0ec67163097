"""The physics of the simulator: how a three-flute ball-nose cutter wears, and what sensors hear.

Lengths are in mm, forces in N and angles in radians. The cutting conditions are PHM2010's; the
material and machine constants are only plausible, not measured.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

SENSORS = ("force_x", "force_y", "force_z", "vibration_x", "vibration_y", "vibration_z", "ae_rms")
SAMPLE_RATE_HZ = 50_000
SPINDLE_HZ = 10_400 / 60
FLUTES = 3
WEAR_LIMIT_MM = 0.16

_RADIUS, _AXIAL_DEPTH, _RADIAL_DEPTH, _FEED_PER_TOOTH = 3.0, 0.2, 0.125, 0.05
_HELIX = np.radians(30)
_ANGLES, _SLICES = 3072, 32  # the grid over one revolution and along the engaged edge

# Tangential, radial and axial coefficients.
_SHEAR = (4500.0, 1800.0, 900.0)  # N per mm² of chip
_PLOUGH = (3.0, 2.0, 0.5)  # N per mm of edge
_RUB = (260.0, 330.0, 30.0)  # N per mm² of wear land

_DYNAMOMETER_HZ = (3100.0, 3400.0, 4600.0)  # [axis]
_MODES_HZ = ((1250.0, 6800.0), (1450.0, 7600.0), (2300.0, 9400.0))  # [axis, mode]
_NOISE = np.array([0.35, 0.35, 0.35, 0.012, 0.012, 0.012, 0.002], np.float32)  # [sensor]


class Tool(NamedTuple):
    """What sets one cutter and its mounting apart from the next."""

    run_in: float  # shares of the wear limit gained in the first and in the last stage
    breakdown: float
    unevenness: np.ndarray  # [flute], each flute's wear over the mean
    runout: np.ndarray  # [flute], each flute's chip load over the mean
    tuning: float  # of every natural frequency
    gain: np.ndarray  # [sensor]


def draw_tool(rng: np.random.Generator) -> Tool:
    """A random tool."""
    unevenness, runout = rng.uniform(0.9, 1.1, (2, FLUTES))
    return Tool(
        run_in=rng.uniform(0.22, 0.3),
        breakdown=rng.uniform(0.24, 0.32),
        unevenness=unevenness / unevenness.mean(),
        runout=runout / runout.mean(),
        tuning=rng.uniform(0.97, 1.03),
        gain=rng.uniform(0.92, 1.08, len(SENSORS)).astype(np.float32),
    )


def flank_wear(tool: Tool, age: np.ndarray) -> np.ndarray:
    """Wear [cut, flute] at each `age`, the share of life used. The mean is at the limit at 1."""
    new = 0.18
    run_in = tool.run_in * np.expm1(-age / 0.04) / np.expm1(-1 / 0.04)
    steady = (1 - new - tool.run_in - tool.breakdown) * age
    breakdown = tool.breakdown * (np.maximum(age - 0.6, 0) / 0.4) ** 1.8
    return WEAR_LIMIT_MM * np.outer(new + run_in + steady + breakdown, tool.unevenness)


@cache
def _unit_forces() -> np.ndarray:
    """Force [term, flute, axis, angle] of shearing, of ploughing, and of rubbing per mm of wear.

    Each slice of an engaged edge takes (shear · chip + plough + rub · wear) · length, in each of
    its three directions. The cutter mills down, so the chip thins to nothing at the exit.
    """
    step = np.arccos(1 - _AXIAL_DEPTH / _RADIUS) / _SLICES
    latitude = (np.arange(_SLICES)[:, None] + 0.5) * step
    radius, height = _RADIUS * np.sin(latitude), _RADIUS * (1 - np.cos(latitude))
    angle = np.linspace(0, 2 * np.pi, _ANGLES, endpoint=False) - height * np.tan(_HELIX) / radius
    entry = np.pi - np.arccos(np.maximum(1 - _RADIAL_DEPTH / radius, -1))
    length = _RADIUS * step * ((angle > entry) & (angle < np.pi))
    chip = _FEED_PER_TOOTH * np.sin(angle) * np.sin(latitude)

    terms = []
    for (tangential, radial, axial), size in ((_SHEAR, chip), (_PLOUGH, 1), (_RUB, 1)):
        outward = radial * np.sin(latitude) + axial * np.cos(latitude)
        x = -tangential * np.cos(angle) - outward * np.sin(angle)
        y = tangential * np.sin(angle) - outward * np.cos(angle)
        z = radial * np.cos(latitude) - axial * np.sin(latitude)
        force = np.stack([(axis * size * length).sum(0) for axis in (x, y, z)])
        terms.append([np.roll(force, i * _ANGLES // FLUTES, axis=1) for i in range(FLUTES)])
    return np.array(terms)


def _cutting_force(
    tool: Tool, wear: np.ndarray, samples: int, rng: np.random.Generator
) -> np.ndarray:
    """Force [axis, sample] on the workpiece: idle, entry, steady cutting, exit, idle."""
    weights = np.stack([tool.runout, np.ones(FLUTES), wear])
    revolution = np.einsum("tf,tfxa->xa", weights, _unit_forces()).astype(np.float32)
    time = np.arange(samples)
    speed = rng.normal(1, 0.001) * SPINDLE_HZ / SAMPLE_RATE_HZ * _ANGLES
    angle = (time * speed + rng.uniform(0, _ANGLES)).astype(np.intp) % _ANGLES

    # The workpiece's hardness varies from cut to cut and along the cut.
    start, stop = rng.uniform(0.03, 0.05), rng.uniform(0.95, 0.97)
    knots = np.r_[start, np.linspace(start + 0.03, stop - 0.03, 12), stop] * samples
    hardness = np.r_[0, rng.normal(1, 0.015) * rng.normal(1, 0.02, 12), 0]
    load = np.interp(time, knots, hardness).astype(np.float32)
    chip_formation = 1 + 0.15 * rng.standard_normal(samples, np.float32)
    return revolution.take(angle, axis=1) * (load * chip_formation)


def _mode(hz: float, damping: float) -> np.ndarray:
    """The denominator of a filter that rings like a mass on a damped spring."""
    pole = np.exp(2 * np.pi * hz / SAMPLE_RATE_HZ * complex(-damping, np.sqrt(1 - damping**2)))
    return np.array([1, -2 * pole.real, abs(pole) ** 2])


def record(tool: Tool, wear: np.ndarray, samples: int, rng: np.random.Generator) -> np.ndarray:
    """The float32 signals [sensor, sample] of one cut at `wear` [flute], to three decimals."""
    from scipy.signal import lfilter

    # The machine's hum also keeps the filters out of slow subnormal numbers while it idles.
    force = _cutting_force(tool, wear, samples, rng) + (rng.random(samples, np.float32) - 0.5)
    signals = rng.standard_normal((len(SENSORS), samples), np.float32)
    signals *= _NOISE[:, None]

    for axis in range(3):
        dynamometer = _mode(tool.tuning * _DYNAMOMETER_HZ[axis], 0.2)
        signals[axis] += lfilter([dynamometer.sum()], dynamometer, force[axis])
        # An accelerometer sees the second difference of the two modes' displacement.
        low, high = (_mode(tool.tuning * hz, 0.04) for hz in _MODES_HZ[axis])
        numerator = 0.004 * np.convolve([1, -2, 1], low + high)
        signals[3 + axis] += lfilter(numerator, np.convolve(low, high), force[axis])

    # Acoustic emission: friction, and bursts of micro-chipping that a worn edge makes more often.
    load = np.abs(force[2]) - 0.25  # less the hum
    bursts = rng.integers(samples, size=rng.poisson(samples * 0.03 * wear.mean()))
    load[bursts] *= 1 + rng.exponential(30, len(bursts))
    power = lfilter([0.02], [1, -0.98], load)  # the RMS converter averages over 1 ms
    signals[6] += 0.04 * np.sqrt(np.maximum(power, 0))

    signals *= 1000 * tool.gain[:, None]
    return np.rint(signals, out=signals) / 1000
