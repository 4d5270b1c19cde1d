"""The ways in which answers, alarms and figures leave."""
