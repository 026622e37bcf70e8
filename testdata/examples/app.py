"""The script that the manual's examples call app.py."""

import gc
import json


def encode(number: int) -> str:
    return json.dumps({"number": number})


for each in range(100):
    encode(each)
gc.collect()
