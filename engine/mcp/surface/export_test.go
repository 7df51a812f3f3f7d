package surface

var HashOf = hashOf
