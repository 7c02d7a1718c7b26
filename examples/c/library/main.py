"""cerune build-lib geometry.ceru --shared && python3 main.py"""

import ctypes

geometry: ctypes.CDLL = ctypes.CDLL("./libgeometry.so")
geometry.distance.argtypes = [ctypes.c_double] * 4
geometry.distance.restype = ctypes.c_double
print(geometry.distance(0, 0, 3, 4), geometry.area(6, 7))
