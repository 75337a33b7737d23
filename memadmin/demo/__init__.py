"""Sample data: sixty days at the support desk of Fernway Cycles, a made-up bicycle shop."""
