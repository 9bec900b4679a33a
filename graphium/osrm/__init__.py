"""OSRM's route, table and nearest services: their requests, and replies made from a router's."""
