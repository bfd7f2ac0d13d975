"""Jacobi's method in NumPy, with the operations in the order of apps/jacobi/README.md."""

import math

import numpy as np


def sines(angle, points):
    # math.sin is the C library's; NumPy's own can differ in the last bit.
    return np.array([math.sin(angle * i / (points - 1)) for i in range(points)])


def iterate(u, step, iterations, tolerance, check_every):
    norms = []
    for iteration in range(1, iterations + 1):
        new = step(u)
        norms.append(math.sqrt(np.sum((new - u[1:-1, 1:-1]).astype(np.float64) ** 2)))
        u[1:-1, 1:-1] = new
        if tolerance > 0 and iteration % check_every == 0 and norms[-1] <= tolerance:
            break
    return np.array(norms)


def inverse_squares(nx, ny, size):
    across, down = (nx - 1) / size[0], (ny - 1) / size[1]
    return across * across, down * down


def poisson(nx, ny, dtype, iterations, tolerance=0, check_every=1, rhs=None, start=None, size=(1, 1)):
    """Returns the field and the norm of every iteration."""
    along_x, along_y = inverse_squares(nx, ny, size)
    diagonal = 2 * (along_x + along_y)
    larger = dtype(max(along_x, along_y) / diagonal)
    weight_x = larger if along_x >= along_y else dtype(0.5) - larger
    weight_y = dtype(0.5) - weight_x
    if rhs is None:
        source = np.outer(2 * math.pi * math.pi * sines(math.pi, ny) / diagonal, sines(math.pi, nx))
    else:
        source = rhs.astype(np.float64) / diagonal
    source = source.astype(dtype)[1:-1, 1:-1]

    def step(u):
        return weight_x * (u[1:-1, :-2] + u[1:-1, 2:]) + source + weight_y * (u[:-2, 1:-1] + u[2:, 1:-1])

    u = np.zeros((ny, nx), dtype) if start is None else start.astype(dtype)
    return u, iterate(u, step, iterations, tolerance, check_every)


def laplace_strip(nx, ny, dtype, iterations, tolerance=0, check_every=1):
    """Returns the field and the norm of every iteration."""

    def wrap(u):
        u[0, 1:-1], u[-1, 1:-1] = u[-2, 1:-1], u[1, 1:-1]

    def step(u):
        wrap(u)
        return dtype(0.25) * (u[1:-1, 2:] + u[1:-1, :-2] + u[2:, 1:-1] + u[:-2, 1:-1])

    u = np.zeros((ny, nx), dtype)
    u[:, 0] = u[:, -1] = sines(2 * math.pi, ny)
    norms = iterate(u, step, iterations, tolerance, check_every)
    wrap(u)
    return u, norms


def sine_rhs(nx, ny):
    return 2 * math.pi**2 * np.outer(sines(math.pi, ny), sines(math.pi, nx))


def residual(field, rhs=None, size=(1, 1)):
    """|f - Au| over its value for a zero interior. Without `rhs` the problem is laplace-strip."""
    ny, nx = field.shape
    along_x, along_y = (1, 1) if rhs is None else inverse_squares(nx, ny, size)
    f = 0 if rhs is None else rhs[1:-1, 1:-1].astype(np.longdouble)

    def length(u):
        second_x, second_y = np.diff(u[1:-1], 2, axis=1), np.diff(u[:, 1:-1], 2, axis=0)
        # hypot neither overflows nor underflows.
        return np.hypot.reduce(f + along_x * second_x + along_y * second_y, axis=None)

    u = field.astype(np.longdouble)
    zero_interior = u.copy()
    zero_interior[slice(None) if rhs is None else slice(1, -1), 1:-1] = 0
    return float(length(u) / length(zero_interior))


def exact_poisson(rhs):
    """The solution of the five-point equations, from their eigenvectors."""

    def modes(points):
        angles = np.arange(1, points - 1) * math.pi / (points - 1)
        vectors = np.sin(np.outer(np.arange(1, points - 1), angles)) * math.sqrt(2 / (points - 1))
        return vectors, (2 * (points - 1) * np.sin(angles / 2)) ** 2

    (down, down_values), (across, across_values) = map(modes, rhs.shape)
    amplitudes = down @ rhs[1:-1, 1:-1] @ across / np.add.outer(down_values, across_values)
    return np.pad(down @ amplitudes @ across, 1)
