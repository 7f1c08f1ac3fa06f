"""Definitions of datasets, models, backends and studies, and the plan of cases."""
