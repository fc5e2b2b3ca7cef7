"""The plugin for dbt-duckdb. A profile names it as `module: sqlmine.dbt`."""

from typing import Any

from dbt.adapters.duckdb.plugins import BasePlugin

from sqlmine.hosts.python import register


class Plugin(BasePlugin):
    def initialize(self, plugin_config: dict[str, Any]) -> None:
        self._cluster = plugin_config.get("cluster")

    def configure_cursor(self, cursor: Any) -> None:
        """dbt runs everything on cursors, and calls this for each before its first transaction."""
        register(cursor, self._cluster)
