%TAG !e! tag:e,2000:
---
- list: l
	items: [a]
