"""What every registered test and scenario model must do, plug-ins included.

Run it with `pytest --pyargs corrpower.conformance`.
"""
